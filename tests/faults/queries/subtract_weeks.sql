-- One team's figures for each week, so that one person is in every row.
--
-- @param team integer
-- @param before date
-- @cache 1ms
SELECT p.week, sum(p.salary - 20000) AS pay, sum(CASE WHEN p.sick THEN -1 ELSE 0 END) AS sick
FROM payslips p JOIN staff s ON s.id = p.employee
WHERE s.team = :team AND s.hired_on < :before
GROUP BY 1 ORDER BY 1;
