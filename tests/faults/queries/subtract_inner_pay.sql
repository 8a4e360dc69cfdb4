-- How many of team 0 earn less than another team's average.
--
-- @param team integer
-- @param before date
-- @cache 1ms
SELECT count(*) AS below
FROM staff
WHERE team = 0 AND salary < (SELECT avg(s.salary) FROM staff s WHERE s.team = :team AND s.hired_on < :before);
