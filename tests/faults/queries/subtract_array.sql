-- Each team's figures, in a join that repeats a person as often as the caller names their first day.
--
-- @param days date[]
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick
FROM staff s JOIN unnest(:days) AS chosen (day) ON chosen.day = s.hired_on
GROUP BY 1 ORDER BY 1;
