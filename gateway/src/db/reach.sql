-- The second part: all that those tables, and the functions that $3 and $4 name, may read or run.
-- $5 is the policy's search path. The schemas in $6 and the names in $7 are watched whatever is found.
, own_path (schema) AS (
    SELECT coalesce(nullif(coalesce(replace(m[1], '""', '"'), lower(m[2])), '$user'), current_user)::name
    FROM pg_settings, regexp_matches(reset_val, '"((?:[^"]|"")*)"|([^,\s]+)', 'g') m
    WHERE name = 'search_path'
), visible (oid, schemas, words) AS NOT MATERIALIZED (
    -- A body may name an object in a schema that is on the search path, or that it names or stands in.
    SELECT b.oid, b.words || ARRAY(SELECT schema FROM own_path) || $5::name[]
        || (SELECT nspname FROM pg_namespace WHERE oid = b.pronamespace), b.words
    FROM body b
), reach (root, class, id, role, invoker, in_body) AS (
    -- `role` is whose row policies apply to a table here, and `invoker` is `current_user`. A materialized
    -- view is read as it was stored, so beneath one there is neither.
    SELECT root, class, id, me.oid, me.oid, class = 'pg_proc'::regclass FROM pg_roles me, (
        SELECT concat(nspname, '.', relname), 'pg_class'::regclass, oid FROM listed
        UNION ALL
        SELECT concat(n.nspname, '.', p.proname, '()'), 'pg_proc'::regclass, p.oid
        FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
        WHERE (n.nspname, p.proname) IN (SELECT * FROM unnest($3::name[], $4::name[]))) own (root, class, id)
    WHERE me.rolname = current_user
    UNION
    SELECT r.root, e.class, e.id, e.role, e.invoker, r.in_body OR e.class <> 'pg_class'::regclass
    FROM reach r, LATERAL (
        SELECT d.refclassid::regclass, d.refobjid,
            CASE WHEN v.relkind = 'm' OR r.invoker IS NULL THEN NULL
                WHEN (SELECT option_value::bool FROM pg_options_to_table(v.reloptions)
                      WHERE option_name = 'security_invoker') THEN r.invoker
                ELSE v.relowner END,
            CASE WHEN v.relkind = 'v' THEN r.invoker END
        FROM pg_class v JOIN pg_rewrite w ON (w.ev_class, w.rulename) = (v.oid, '_RETURN')
        JOIN pg_depend d ON (d.classid, d.objid) = (w.tableoid, w.oid)
        WHERE r.class = 'pg_class'::regclass AND v.oid = r.id AND (d.refclassid, d.refobjid) <> (v.tableoid, v.oid)
        UNION ALL
        SELECT named.class, named.id, runner, runner
        FROM coalesce((SELECT proowner FROM pg_proc WHERE (tableoid, oid) = (r.class::oid, r.id)
                       AND prosecdef AND r.invoker IS NOT NULL), r.invoker) runner, (
            SELECT refclassid::regclass, refobjid FROM pg_depend WHERE (classid, objid) = (r.class::oid, r.id)
            UNION ALL
            SELECT m.class, m.id FROM mention m
            WHERE r.class = 'pg_proc'::regclass AND m.oid = r.id AND (m.schema IS NULL OR
                ARRAY(SELECT nspname FROM pg_namespace WHERE oid = m.schema) <@ (SELECT schemas FROM visible WHERE oid = r.id))) named (class, id)
        WHERE r.class <> 'pg_class'::regclass) e (class, id, role, invoker)
    WHERE e.id >= 16384 AND e.class = ANY ('{pg_class, pg_proc, pg_operator, pg_cast}'::regclass[])
), dynamic (root, role) AS (
    -- SQL that is put together as it runs may read any table that its role may.
    SELECT DISTINCT r.root, coalesce(
        (SELECT proowner FROM pg_proc WHERE (tableoid, oid) = (r.class::oid, r.id) AND prosecdef), r.invoker)
    FROM reach r, CAST('{query_to_xml, query_to_xml_and_xmlschema, table_to_xml, table_to_xml_and_xmlschema,
        schema_to_xml, database_to_xml, ts_stat, crosstab, connectby}' AS name[]) runners
    -- `OFFSET 0` keeps PostgreSQL from answering either question for the whole catalog at once.
    WHERE r.invoker IS NOT NULL AND CASE WHEN r.class = 'pg_proc'::regclass
        THEN EXISTS (SELECT FROM body b WHERE b.oid = r.id AND b.words && (runners || 'execute'::name) OFFSET 0)
        ELSE EXISTS (SELECT FROM pg_rewrite w JOIN pg_class v ON v.oid = w.ev_class AND v.relkind = 'v', pg_proc f
            WHERE (v.tableoid, v.oid) = (r.class::oid, r.id) AND f.proname = ANY (runners)
              AND strpos(w.ev_action::text, concat(':funcid ', f.oid, ' ')) > 0 OFFSET 0) END
), relation AS (
    SELECT r.root, r.role, r.in_body, r.is_named, c.oid, c.relkind, c.relname, c.relowner, c.relrowsecurity,
        c.relforcerowsecurity, n.nspname
    FROM (SELECT root, role, in_body, true, id FROM reach WHERE class = 'pg_class'::regclass
          UNION ALL
          SELECT d.root, d.role, true, false, c.oid FROM dynamic d, pg_class c
          WHERE c.oid >= 16384 AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
            AND has_any_column_privilege(d.role, c.oid, 'SELECT')) r (root, role, in_body, is_named, id)
    JOIN pg_class c ON c.oid = r.id AND c.relkind <> 'S' JOIN pg_namespace n ON n.oid = c.relnamespace
), whole_row (oid, text) AS NOT MATERIALIZED (
    SELECT c.oid, concat(c.oid::regclass, ARRAY(
        SELECT attname FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum))
    FROM pg_class c WHERE c.relkind IN ('r', 'p', 'f')
), view_text AS (
    -- Before version 16, PostgreSQL qualifies the columns of a view over a single source.
    -- Dropping the last name in FROM wherever it qualifies gives all versions one text.
    SELECT v.root, v.in_body, v.oid::regclass::text AS name,
        replace(replace(replace(sql, ' ' || prefix, ' '), '(' || prefix, '('), '[' || prefix, '[') || coalesce((
            -- `to_jsonb(shops)` would show a new column of the table, with no change to the view.
            SELECT string_agg(DISTINCT t.text COLLATE "C", '' ORDER BY t.text COLLATE "C")
            FROM pg_rewrite w JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (w.tableoid, w.oid, 'pg_class'::regclass)
            JOIN whole_row t ON t.oid = d.refobjid
            WHERE w.ev_class = v.oid AND w.ev_action::text ~ ':varattno 0 '), '') AS sql,
        EXISTS (SELECT FROM pg_rewrite WHERE ev_class = v.oid AND ev_action::text ~ ':hasTargetSRFs true|:varattno 0 ') AS is_entangled
    FROM (SELECT DISTINCT root, in_body, oid FROM relation WHERE relkind IN ('v', 'm')) v, pg_get_viewdef(v.oid) sql,
        concat(substring(sql FROM
            '\n   FROM(?:[^\n]|\n {4})*?[ .]([^\s.,;()]+)(?:\([^()]*\))?(?:;$|\n {1,3}\S)'), '.') prefix
), body_text (root, text) AS (
    -- An extension's functions are taken on trust, but their bodies need the search path too.
    SELECT r.root, CASE WHEN p.is_of_extension THEN '' ELSE replace(concat_ws(' ',
        p.oid::regprocedure, pg_get_function_arguments(p.oid), pg_get_function_result(p.oid), p.prosecdef,
        p.proisstrict, p.proconfig, p.prosrc, pg_get_function_sqlbody(p.oid),
        (SELECT (aggtransfn, aggfinalfn, agginitval) FROM pg_aggregate WHERE aggfnoid = p.oid)), E'\r\n', E'\n') END
    FROM reach r JOIN routine p ON p.oid = r.id
    WHERE r.class = 'pg_proc'::regclass AND (p.has_body OR NOT p.is_of_extension)
    UNION SELECT root, name || sql FROM view_text WHERE in_body
    -- So could a body, unless it returns a number, a truth value or a time.
    UNION SELECT r.root, t.text FROM relation r JOIN whole_row t USING (oid)
    WHERE r.in_body AND r.is_named AND r.root IN (
        SELECT f.root FROM reach f JOIN body b ON b.oid = f.id JOIN pg_proc p ON p.oid = f.id JOIN pg_type y ON y.oid = p.prorettype
        WHERE f.class = 'pg_proc'::regclass AND y.typcategory NOT IN ('N', 'B', 'D', 'T'))
), filtered AS (
    -- A policy that shows the role every row filters nothing.
    SELECT t.*, who.rolname FROM relation t JOIN pg_roles who ON who.oid = t.role
    WHERE t.relrowsecurity AND NOT who.rolsuper AND NOT who.rolbypassrls
      AND (t.relforcerowsecurity OR NOT pg_has_role(who.oid, t.relowner, 'USAGE'))
      AND (SELECT bool_or(p.polpermissive AND shows_all) AND bool_and(p.polpermissive OR shows_all)
           FROM pg_policy p, LATERAL (SELECT pg_get_expr(p.polqual, p.polrelid) IN ('true', '(1 = 1)')) _ (shows_all)
           WHERE p.polrelid = t.oid AND p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL AND EXISTS (
               SELECT FROM unnest(p.polroles) grantee
               WHERE CASE WHEN grantee = 0 THEN true ELSE pg_has_role(who.oid, grantee, 'USAGE') END)) IS NOT TRUE
), own_operator AS (
    -- It cannot run if PostgreSQL has one for the same types, or if no value here has either of its types.
    SELECT n.nspname, o.oprname FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace
    WHERE o.oid >= 16384
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (o.tableoid, o.oid, 'e'))
      AND NOT EXISTS (SELECT FROM pg_operator b
          WHERE b.oid < 16384 AND (b.oprname, b.oprleft, b.oprright) = (o.oprname, o.oprleft, o.oprright))
      AND EXISTS (SELECT FROM pg_type t WHERE t.oid IN (o.oprleft, o.oprright) AND (
          t.oid < 16384 OR t.typtype = 'd' OR t.typelem <> 0 OR t.oid IN (SELECT oid FROM unwrapped)
          OR t.oid IN (SELECT casttarget FROM pg_cast WHERE castcontext = 'i')))
), named (schemas, names) AS (
    SELECT $1::name[] || $3::name[] || $5::name[] || ARRAY(SELECT schema FROM own_path)
        || ARRAY(SELECT nspname FROM extension_schema), $2::name[] || $4::name[]
    UNION ALL SELECT $6::name[], $7::name[]
    UNION ALL SELECT ARRAY[nspname], ARRAY[relname] FROM relation
    -- A partition cannot lose a `NOT NULL` that its parent has, but any other child can.
    UNION ALL SELECT ARRAY[n.nspname], ARRAY[c.relname]
    FROM part p JOIN pg_class c ON c.oid = p.oid AND NOT c.relispartition JOIN pg_namespace n ON n.oid = c.relnamespace
    UNION ALL SELECT ARRAY[n.nspname] || b.schemas, ARRAY[p.proname] || b.words
    FROM reach r JOIN pg_proc p ON (p.tableoid, p.oid) = (r.class::oid, r.id)
    JOIN pg_namespace n ON n.oid = p.pronamespace
    LEFT JOIN LATERAL (SELECT * FROM visible WHERE oid = p.oid OFFSET 0) b ON true
), watched (schemas, names) AS MATERIALIZED (
    SELECT ARRAY(SELECT DISTINCT unnest(schemas) FROM named), ARRAY(SELECT DISTINCT unnest(names) FROM named)
)
