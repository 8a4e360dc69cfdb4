-- The same as subtract_all, without those hired this year.
--
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick
FROM staff s
WHERE s.hired_on < DATE '2026-01-01'
GROUP BY 1 ORDER BY 1;
