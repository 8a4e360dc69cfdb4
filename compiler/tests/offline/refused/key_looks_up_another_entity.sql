-- A tool.
SELECT bonus, count(*) FROM emp WHERE bonus IN (SELECT id FROM customers WHERE country = 'EG') GROUP BY 1;
