-- Average pay and sick leave in each team, which are approximate.
--
-- @param before date default 2030-01-01: Only those hired before this day.
SELECT team, count(*) AS people, avg(salary) AS pay, count(*) FILTER (WHERE sick) AS sick
FROM staff
WHERE hired_on < :before
GROUP BY 1 ORDER BY 1;
