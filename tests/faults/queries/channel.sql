-- Whether the connection is encrypted, and whether it leads to a standby.
--
-- @allow function public.channel: it reads no table.
SELECT public.channel() AS channel;
