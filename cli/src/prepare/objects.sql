-- Each object that the given tables ($1, $2), functions ($3, $4) and types ($5) need, with the
-- SQL that makes it. It is read from the catalog because pg_dump refuses a newer server, and
-- leaves out what a table needs. Oids from 16384 are users'. The columns in $6, $7 and $8 may hold
-- NULL, whatever they declare.
--
-- The file must load into any PostgreSQL from 14 on, so it leaves out what no tool needs and such a
-- server may lack. These steps follow those that find what a function's body uses.
, foreign_type (oid) AS (
    -- Of an extension that does not come with PostgreSQL, such as pgvector. It gets a stand-in.
    SELECT t.oid FROM pg_type t JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
    JOIN pg_extension x ON x.oid = d.refobjid
    WHERE t.typtype = 'b' AND t.typarray <> 0
      AND x.extname NOT IN ('citext', 'cube', 'hstore', 'intarray', 'isn', 'ltree', 'seg')
), portable (class, id) AS (
    -- Expressions that call only what PostgreSQL 14 has, whose functions have oids below 6200.
    SELECT class, id FROM (
        SELECT tableoid, oid, adbin::text FROM pg_attrdef
        UNION ALL SELECT tableoid, oid, typdefaultbin::text FROM pg_type WHERE typdefaultbin IS NOT NULL
        UNION ALL SELECT tableoid, indexrelid, concat(indexprs, indpred) FROM pg_index WHERE indrelid >= 16384
    ) expression (class, id, tree)
    WHERE tree !~ '[{]JSON' AND NOT EXISTS (SELECT FROM regexp_matches(tree, 'funcid (\d+)', 'g') m WHERE m[1]::int8 >= 6200)
), kept_index AS (
    SELECT i.indexrelid, i.indrelid, k.oid AS key
    FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype IN ('p', 'u')
    WHERE i.indisvalid AND NOT i.indisexclusion AND (i.tableoid, i.indexrelid) IN (SELECT * FROM portable)
      AND (i.indisunique OR c.relam < 16384 AND 16384 > ALL (i.indclass::oid[]))
), part (class, id, whole_class, whole) AS (
    -- What another object's statement makes.
    SELECT 'pg_type'::regclass, t.oid,
        CASE WHEN c.relkind <> 'c' THEN 'pg_class' ELSE 'pg_type' END::regclass,
        CASE WHEN c.relkind <> 'c' THEN c.oid ELSE coalesce(r.rngtypid, e.oid) END
    FROM pg_type e CROSS JOIN LATERAL (VALUES (e.oid), (e.typarray)) t (oid)
    LEFT JOIN pg_class c ON c.oid = e.typrelid LEFT JOIN pg_range r ON r.rngmultitypid = e.oid
    WHERE e.typarray >= 16384
    UNION ALL SELECT 'pg_class', oid, 'pg_type', reltype FROM pg_class WHERE relkind = 'c'
    UNION ALL SELECT 'pg_class', indexrelid, 'pg_class', indrelid FROM kept_index
    UNION ALL SELECT 'pg_rewrite', oid, 'pg_class', ev_class FROM pg_rewrite WHERE ev_type = '1'
    UNION ALL SELECT 'pg_attrdef', oid, 'pg_class', adrelid FROM pg_attrdef WHERE (tableoid, oid) IN (SELECT * FROM portable)
    UNION ALL SELECT 'pg_proc', objid, 'pg_type', refobjid FROM pg_depend
        WHERE classid = 'pg_proc'::regclass AND refclassid = 'pg_type'::regclass AND deptype = 'i'
), edge (class, id, to_class, to_id, first) AS MATERIALIZED (
    -- `first` is false for what must exist, but may come later.
    SELECT coalesce(a.whole_class::oid, d.classid), coalesce(a.whole, d.objid),
        coalesce(b.whole_class::oid, d.refclassid), coalesce(b.whole, d.refobjid), true
    FROM pg_depend d
    LEFT JOIN part a ON (a.class::oid, a.id) = (d.classid, d.objid)
    LEFT JOIN part b ON (b.class::oid, b.id) = (d.refclassid, d.refobjid)
    WHERE d.refobjid >= 16384 AND CASE WHEN EXISTS (
            SELECT FROM pg_depend m WHERE (m.classid, m.objid, m.deptype) = (d.classid, d.objid, 'e'))
        THEN d.deptype = 'e'
        -- A child's parent may come later. A sequence's owner and a foreign table's server are not needed.
        -- Nor are the functions that a domain shares with its base type.
        ELSE d.deptype = 'n' AND NOT EXISTS (SELECT FROM pg_type t WHERE (t.tableoid, t.oid) = (d.classid, d.objid)
            AND t.typtype = 'd' AND d.refobjid IN (t.typoutput, t.typsend, t.typanalyze)) AND NOT (d.classid = 'pg_class'::regclass
            AND d.refclassid IN ('pg_class'::regclass, 'pg_foreign_server'::regclass)) END
    UNION ALL
    SELECT tableoid, oid, 'pg_namespace'::regclass, typnamespace, true FROM pg_type WHERE oid IN (SELECT * FROM foreign_type)
    UNION ALL
    SELECT 'pg_class'::regclass, inhparent, 'pg_class'::regclass, inhrelid, false FROM pg_inherits
    UNION ALL
    -- With a table's whole family, `deny` covers the same tables here as in the real database.
    SELECT 'pg_class'::regclass, inhrelid, 'pg_class'::regclass, inhparent, false FROM pg_inherits
    UNION ALL
    SELECT 'pg_proc'::regclass, oid, class, id, false FROM mention
), needed (class, id) AS (
    SELECT c.tableoid, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE (n.nspname, c.relname) IN (SELECT * FROM unnest($1::name[], $2::name[]))
    UNION SELECT p.tableoid, p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
    WHERE n.nspname = ANY ($3::name[]) AND p.proname = ANY ($4::name[]) AND p.oid >= 16384
    UNION SELECT d.refclassid, d.refobjid FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
    WHERE concat(n.nspname, '.', t.typname) = ANY ($5::text[])
    UNION SELECT e.to_class, e.to_id FROM needed JOIN edge e USING (class, id)
    WHERE NOT (e.class = 'pg_type'::regclass AND e.to_class = 'pg_extension'::regclass AND e.id IN (SELECT * FROM foreign_type))
), stand_in AS (
    SELECT t.oid, t.oid::regtype AS name, format('%s.%I', t.typnamespace::regnamespace, t.typname || '_stand_in') AS function
    FROM needed n JOIN pg_type t ON (t.tableoid, t.oid) = (n.class, n.id)
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = (t.tableoid, t.oid, 'e')
    WHERE (d.refclassid, d.refobjid) NOT IN (SELECT * FROM needed)
), own AS (
    SELECT class, id, (pg_identify_object(class, id, 0)).identity AS name FROM needed n
    WHERE NOT EXISTS (SELECT FROM pg_depend m
        WHERE (m.classid, m.objid) = (n.class, n.id) AND m.deptype = 'e')
), columns (id, list) AS (
    SELECT a.attrelid, string_agg(concat(
        E'\n    ', quote_ident(a.attname), ' ', format_type(a.atttypid, CASE WHEN a.atttypid < 16384 THEN a.atttypmod END),
        CASE WHEN a.attcollation <> t.typcollation AND a.attcollation >= 16384
            THEN ' COLLATE ' || a.attcollation::regcollation END,
        -- Sample rows may leave an id out, where the real default is `uuidv7()` or the like.
        CASE WHEN d.oid IS NOT NULL AND (d.tableoid, d.oid) NOT IN (SELECT * FROM portable) THEN
                CASE WHEN a.atttypid = 'uuid'::regtype THEN ' DEFAULT gen_random_uuid()' END
            WHEN a.attgenerated <> '' THEN ' GENERATED ALWAYS AS (' || pg_get_expr(d.adbin, d.adrelid) || ') STORED'
            WHEN a.attidentity <> '' AND NOT c.relispartition THEN ' GENERATED BY DEFAULT AS IDENTITY'
            ELSE ' DEFAULT ' || pg_get_expr(d.adbin, d.adrelid) END,
        CASE WHEN a.attnotnull AND (s.nspname, c.relname, a.attname) NOT IN (
            SELECT * FROM unnest($6::name[], $7::name[], $8::name[])) THEN ' NOT NULL' END), ',' ORDER BY a.attnum)
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_type t ON t.oid = a.atttypid
    JOIN pg_namespace s ON s.oid = c.relnamespace
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    WHERE a.attnum > 0 AND NOT a.attisdropped
      AND (c.relkind = 'c' OR c.oid IN (SELECT id FROM own WHERE class = c.tableoid))
    GROUP BY a.attrelid
), made (class, id, rank, sql, last) AS (
    SELECT class, id, 0, format('CREATE SCHEMA IF NOT EXISTS %s;', name), NULL
    FROM own WHERE class = 'pg_namespace'::regclass
    UNION ALL
    SELECT class, id, 1, format('CREATE EXTENSION IF NOT EXISTS %s WITH SCHEMA %s;', name, x.extnamespace::regnamespace), NULL
    FROM own JOIN pg_extension x ON (x.tableoid, x.oid) = (class, id)
    UNION ALL
    SELECT class, id, 2, format('CREATE COLLATION %s (provider = %s, locale = %L, deterministic = %s);', name,
        CASE c.collprovider WHEN 'i' THEN 'icu' ELSE 'libc' END,
        CASE c.collprovider WHEN 'i' THEN coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', c.collcollate::text) ELSE 'C' END,
        c.collisdeterministic::text), NULL
    FROM own JOIN pg_collation c ON (c.tableoid, c.oid) = (class, id)
    UNION ALL
    SELECT 'pg_type'::regclass, oid, 2, format(
        E'-- No tool reads this type, so text stands in for it.\nCREATE TYPE %1$s;\n'
        'CREATE FUNCTION %2$s(cstring) RETURNS %1$s LANGUAGE internal IMMUTABLE STRICT AS ''textin'';\n'
        'CREATE FUNCTION %2$s(%1$s) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS ''textout'';\n'
        'CREATE TYPE %1$s (INPUT = %2$s, OUTPUT = %2$s, LIKE = text);', name, function), NULL
    FROM stand_in
    UNION ALL
    SELECT class, id, 2, CASE t.typtype
        WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s);', name,
            (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = id))
        WHEN 'd' THEN concat('CREATE DOMAIN ', name, ' AS ', format_type(t.typbasetype, CASE WHEN t.typbasetype < 16384 THEN t.typtypmod END),
            CASE WHEN t.typcollation >= 16384 THEN ' COLLATE ' || t.typcollation::regcollation END,
            CASE WHEN (class, id) IN (SELECT * FROM portable) THEN ' DEFAULT ' || pg_get_expr(t.typdefaultbin, 0) END,
            CASE WHEN t.typnotnull THEN ' NOT NULL' END, ';')
        WHEN 'c' THEN format(E'CREATE TYPE %s AS (%s\n);', name, (SELECT list FROM columns c WHERE c.id = t.typrelid))
        WHEN 'r' THEN (SELECT format('CREATE TYPE %s AS RANGE (subtype = %s, multirange_type_name = %s);',
            name, rngsubtype::regtype, rngmultitypid::regtype) FROM pg_range WHERE rngtypid = id) END, NULL
    FROM own JOIN pg_type t ON (t.tableoid, t.oid) = (class, id)
    UNION ALL
    SELECT class, id, 3, CASE WHEN p.prokind <> 'a' THEN rtrim(pg_get_functiondef(id), E'\n') || ';'
        ELSE (SELECT concat('CREATE AGGREGATE ', p.pronamespace::regnamespace, '.', quote_ident(p.proname),
            ' (', coalesce(nullif(pg_get_function_arguments(id), ''), '*'), ') (sfunc = ', aggtransfn,
            ', stype = ', aggtranstype::regtype, ', finalfunc = ' || nullif(aggfinalfn::oid, 0)::regproc,
            CASE WHEN aggfinalextra THEN ', finalfunc_extra' END,
            ', initcond = ' || quote_literal(agginitval), ');') FROM pg_aggregate WHERE aggfnoid = id) END, NULL
    FROM own JOIN pg_proc p ON (p.tableoid, p.oid) = (class, id)
    UNION ALL
    SELECT class, id, 3, concat('CREATE OPERATOR ', o.oprnamespace::regnamespace, '.', o.oprname,
        ' (function = ', o.oprcode, ', leftarg = ' || nullif(o.oprleft, 0)::regtype,
        ', rightarg = ', o.oprright::regtype, ');'), NULL
    FROM own JOIN pg_operator o ON (o.tableoid, o.oid) = (class, id) WHERE o.oprcode::oid <> 0
    UNION ALL
    SELECT class, id, 3, format('CREATE CAST (%s AS %s) WITH FUNCTION %s%s;', k.castsource::regtype, k.casttarget::regtype,
        k.castfunc::regprocedure, CASE k.castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END), NULL
    FROM own JOIN pg_cast k ON (k.tableoid, k.oid) = (class, id)
    UNION ALL
    SELECT class, id, 4, CASE
        WHEN c.relkind = 'S' THEN format('CREATE SEQUENCE %s;', name)
        WHEN c.relkind = 'v' THEN format(E'CREATE VIEW %s AS\n%s', name, pg_get_viewdef(id))
        WHEN c.relkind = 'm' THEN format(E'CREATE MATERIALIZED VIEW %s AS\n%s\nWITH NO DATA;', name, rtrim(pg_get_viewdef(id), ';'))
        -- An empty stand-in: the real server's options may hold an address or a password.
        WHEN c.relkind = 'f' THEN format(E'CREATE EXTENSION IF NOT EXISTS file_fdw;\n'
            'CREATE SERVER IF NOT EXISTS stand_in FOREIGN DATA WRAPPER file_fdw;\n'
            'CREATE FOREIGN TABLE %s (%s\n) SERVER stand_in OPTIONS (program ''exit'');', name, list)
        WHEN c.relkind IN ('r', 'p') THEN format(E'CREATE TABLE %s (%s\n)%s;', name, list, ' PARTITION BY ' || pg_get_partkeydef(id))
        END || coalesce((
            SELECT string_agg(E'\n' || sql || ';', '' ORDER BY sql COLLATE "C") FROM (
                SELECT coalesce('ALTER TABLE ' || name || ' ADD CONSTRAINT ' || quote_ident(k.conname) || ' ' || pg_get_constraintdef(k.oid),
                    pg_get_indexdef(i.indexrelid))
                FROM kept_index i LEFT JOIN pg_constraint k ON k.oid = i.key WHERE i.indrelid = id) indexes (sql)), ''),
        CASE WHEN c.relkind = 'm' THEN format('REFRESH MATERIALIZED VIEW %s;', name) ELSE (
            SELECT string_agg(CASE WHEN child.relispartition
                THEN format('ALTER TABLE %s ATTACH PARTITION %s %s;', name, child.oid::regclass, pg_get_expr(child.relpartbound, child.oid))
                ELSE format('ALTER TABLE %s INHERIT %s;', child.oid::regclass, name) END,
                E'\n' ORDER BY child.oid::regclass::text COLLATE "C")
            FROM pg_inherits JOIN pg_class child ON child.oid = inhrelid WHERE inhparent = id) END
    FROM own JOIN pg_class c ON (c.tableoid, c.oid) = (class, id) LEFT JOIN columns USING (id)
)
SELECT concat(n.class, '/', n.id), coalesce(m.rank, 0), m.sql, m.last, coalesce(e.earlier, '{}')
FROM needed n LEFT JOIN made m USING (class, id)
LEFT JOIN (SELECT class, id, array_agg(concat(to_class, '/', to_id)) FROM edge WHERE first GROUP BY 1, 2)
    e (class, id, earlier) USING (class, id)
