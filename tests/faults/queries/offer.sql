-- What a view says by way of functions, whose bodies need the database's search path.
SELECT gold, percent FROM offers;
