-- A tool.
SELECT avg(cost) FROM (SELECT cost FROM visits ORDER BY cost DESC LIMIT 10) t;
