-- A tool.
SELECT sum(minutes) FROM visits;
