-- Each team's figures, in a join that repeats a person for each day of a calendar.
--
-- @param before date
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick
FROM staff s JOIN calendar c ON c.day >= s.hired_on
WHERE s.hired_on < :before
GROUP BY 1 ORDER BY 1;
