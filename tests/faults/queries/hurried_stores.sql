-- How many stores there are, within 2s.
--
-- @timeout 2s
SELECT count(*) AS stores FROM stores;
