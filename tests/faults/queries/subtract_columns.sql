-- Each team's figures beside those of its earlier hires.
--
-- @param before date
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick,
       sum(s.salary - 20000) FILTER (WHERE s.hired_on < :before) AS earlier_pay,
       sum(CASE WHEN s.sick THEN -1 ELSE 0 END) FILTER (WHERE s.hired_on < :before) AS earlier_sick
FROM staff s
GROUP BY 1 ORDER BY 1;
