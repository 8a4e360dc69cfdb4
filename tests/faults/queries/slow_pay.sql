-- Average pay, slowly if asked.
--
-- @param seconds float8 default 0
-- @param parts integer default 1: Zero makes the statement fail.
-- @allow function public.pause: it only waits.
SELECT (SELECT avg(salary) FROM staff) AS pay, public.pause(:seconds) AS done, 1 / :parts AS part;
