-- How many of team 0 earn less than a mark that another team's share of sick leave sets.
--
-- @param team integer
-- @param before date
-- @cache 1ms
SELECT count(*) AS below
FROM staff
WHERE team = 0 AND salary < (
    SELECT 20000 + 130000 * avg(CASE WHEN s.sick THEN 1 ELSE 0 END)
    FROM staff s WHERE s.team = :team AND s.hired_on < :before
);
