SELECT
  l.table_schema AS table_schema,
  l.table_name AS table_name,
  CASE c.relkind
    WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'table'
  END AS kind,
  -- Two significant digits where the policy does not say that the number of rows is no secret.
  CASE WHEN l.is_rounded
    THEN pg_catalog.round(stored.estimated_rows, 2 - pg_catalog.length(stored.estimated_rows::text))::int8
    ELSE stored.estimated_rows
  END AS estimated_rows,
  CASE WHEN l.is_rounded
    THEN pg_catalog.round(stored.size_bytes, 2 - pg_catalog.length(stored.size_bytes::text))::int8
    ELSE stored.size_bytes
  END AS size_bytes,
  CASE WHEN (d.description ~* l.hidden) IS NOT TRUE THEN d.description END AS comment
FROM tallygate_listed AS l
JOIN pg_catalog.pg_class AS c ON c.oid = l.oid
LEFT JOIN pg_catalog.pg_description AS d
  ON d.objoid = l.oid AND d.classoid = 'pg_catalog.pg_class'::regclass AND d.objsubid = 0
-- A partitioned table stores nothing itself.
CROSS JOIN LATERAL (
  SELECT
    (pg_catalog.sum(part.reltuples::int8) FILTER (WHERE part.reltuples >= 0))::int8 AS estimated_rows,
    pg_catalog.sum(pg_catalog.pg_total_relation_size(part.oid))::int8 AS size_bytes
  FROM pg_catalog.pg_class AS part
  WHERE part.relkind IN ('r', 'm')
    AND part.oid = ANY (
      pg_catalog.array_append(ARRAY(SELECT t.relid::oid FROM pg_catalog.pg_partition_tree(l.oid) AS t), l.oid))
) AS stored
