-- The first part of the statement that reads the catalog: the tables that $1 and $2 name, with their
-- columns, types and keys. Oids from 16384 are users'.
WITH RECURSIVE listed AS (
    SELECT c.oid, c.relkind, n.nspname, c.relname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE (n.nspname, c.relname) IN (SELECT * FROM unnest($1::name[], $2::name[]))
      AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
), part (whole, oid) AS (
    -- Reading a table also reads its partitions and its children.
    SELECT oid, oid FROM listed
    UNION
    SELECT p.whole, i.inhrelid FROM part p JOIN pg_inherits i ON i.inhparent = p.oid
), nullable AS (
    -- Nothing enforces NOT NULL on a foreign table, and one that is NOT VALID spares old rows.
    SELECT DISTINCT p.whole, a.attname
    FROM part p JOIN pg_class c ON c.oid = p.oid JOIN pg_attribute a ON a.attrelid = p.oid
    WHERE NOT a.attnotnull OR c.relkind = 'f' OR (a.attrelid, a.attnum) IN (
        SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated)
), attribute AS (
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, n.whole IS NULL AS not_null
    FROM listed l JOIN pg_attribute a ON a.attrelid = l.oid
    LEFT JOIN nullable n ON (n.whole, n.attname) = (l.oid, a.attname)
    WHERE a.attnum > 0 AND NOT a.attisdropped
), unwrapped (declared, oid, is_array, depth) AS (
    SELECT DISTINCT atttypid, atttypid, false, 0 FROM attribute
    UNION ALL
    SELECT u.declared, coalesce(e.oid, t.typbasetype), u.is_array OR e.oid IS NOT NULL, u.depth + 1
    FROM unwrapped u JOIN pg_type t ON t.oid = u.oid
    LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
    WHERE t.typtype = 'd' OR e.oid IS NOT NULL
), base AS (
    SELECT DISTINCT ON (u.declared) u.declared, u.is_array, t.oid, t.typtype, n.nspname,
        concat(nullif(n.nspname, 'pg_catalog') || '.', t.typname) AS name
    FROM unwrapped u JOIN pg_type t ON t.oid = u.oid JOIN pg_namespace n ON n.oid = t.typnamespace
    ORDER BY u.declared, u.depth DESC
), extension_schema AS (
    SELECT DISTINCT b.nspname
    FROM base b LEFT JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_type'::regclass, b.oid, 'e')
    WHERE b.nspname <> 'pg_catalog' AND (d.objid IS NOT NULL OR b.typtype = 'b')
), key AS (
    SELECT i.indrelid, i.indisprimary, json_agg(a.attname ORDER BY k) AS columns
    FROM listed l JOIN pg_index i ON i.indrelid = l.oid
    CROSS JOIN generate_series(0, i.indnkeyatts - 1) k
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (l.oid, i.indkey[k])
    JOIN pg_opclass o ON o.oid = i.indclass[k]
    WHERE i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisexclusion
      AND i.indpred IS NULL AND i.indexprs IS NULL
      AND (l.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = l.oid))
    GROUP BY i.indexrelid, i.indrelid, i.indisprimary
    -- Under another collation or operator class, "unique" need not mean what = means.
    HAVING bool_and(o.opcdefault AND i.indcollation[k] = a.attcollation)
)
