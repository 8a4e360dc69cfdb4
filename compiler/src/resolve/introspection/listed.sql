-- The listed tables that exist and that the gateway exposes. `hidden` matches the name of any of a
-- table's other columns as a word or a part of a longer name, to keep back whatever mentions one.
SELECT
  c.oid AS oid,
  p.table_schema AS table_schema,
  p.table_name AS table_name,
  p.visible AS visible,
  p.is_rounded AS is_rounded,
  (
    SELECT pg_catalog.string_agg(
      pg_catalog.concat(
        '(?<![[:alnum:]])', pg_catalog.regexp_replace(a.attname::text, '\W', '.', 'g'), '(?![[:alnum:]])'),
      '|')
    FROM pg_catalog.pg_attribute AS a
    WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      AND a.attname::text <> ALL (p.visible)
  ) AS hidden
FROM tallygate_policy AS p
JOIN pg_catalog.pg_namespace AS n ON n.nspname = p.table_schema
JOIN pg_catalog.pg_class AS c ON c.relnamespace = n.oid AND c.relname = p.table_name
WHERE :tallygate$exposed IS NULL
  OR pg_catalog.concat(p.table_schema, '.', p.table_name) = ANY (:tallygate$exposed)
