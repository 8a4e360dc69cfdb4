-- Each team's pay and sick leave, in the forms that have the least noise: pay above its lower bound,
-- and a sum of -1 for each sick person, whose margin is 3 where a count's is 5.
--
-- @cache 1ms
SELECT s.team, sum(s.salary - 20000) AS pay, sum(CASE WHEN s.sick THEN -1 ELSE 0 END) AS sick
FROM staff s
GROUP BY 1 ORDER BY 1;
