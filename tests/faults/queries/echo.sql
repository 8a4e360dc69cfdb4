-- Gives its argument back, slowly if asked.
--
-- @param value jsonb
-- @param seconds float8 default 0
-- @allow function public.pause: it only waits.
SELECT :value AS value, public.pause(:seconds) AS done;
