-- The managers' figures, in a join that repeats a manager for each report.
--
-- @param before date
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick
FROM staff report JOIN staff s ON s.id = report.manager
WHERE s.hired_on < :before
GROUP BY 1 ORDER BY 1;
