-- The same as subtract_all, beside the same again from two columns that hold copies.
--
-- @param before date
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick,
       sum(s.salary_copy - 20000) AS copied_pay, sum(CASE WHEN s.sick_copy THEN -1 ELSE 0 END) AS copied_sick
FROM staff s
WHERE s.hired_on < :before
GROUP BY 1 ORDER BY 1;
