-- Two functions that depend on the server's settings.
--
-- @param word text default 'running'
SELECT to_tsvector(:word)::text AS stem, quote_ident(:word) AS quoted;
