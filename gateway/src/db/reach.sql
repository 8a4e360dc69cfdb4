-- The second part: all that those tables, and the functions that $3 and $4 name, may read or run.
-- $5 is the policy's search path.
, own_path (schema) AS (
    SELECT coalesce(nullif(coalesce(replace(m[1], '""', '"'), lower(m[2])), '$user'), current_user)::name
    FROM pg_settings, regexp_matches(reset_val, '"((?:[^"]|"")*)"|([^,\s]+)', 'g') m
    WHERE name = 'search_path'
), routine AS NOT MATERIALIZED (
    SELECT p.*, l.lanname NOT IN ('c', 'internal') AS has_body, EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) AS is_of_extension
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
), body AS NOT MATERIALIZED (
    -- PostgreSQL records nothing about a body in quotes, so its words stand in. Any of them may name an
    -- object in a schema that is on the search path, or that the function names or stands in.
    SELECT p.oid, w.words, w.words || ARRAY(SELECT schema FROM own_path) || $5::name[]
        || (SELECT nspname FROM pg_namespace WHERE oid = p.pronamespace) AS schemas
    FROM routine p, concat(p.prosrc, ' ', array_to_string(p.proconfig, ' ')) source, LATERAL (
        SELECT ARRAY(SELECT DISTINCT word::name FROM unnest(
            regexp_split_to_array(source || ' ' || lower(source), '\W+') || string_to_array(source, '"')) word)
        OFFSET 0) w (words)
    WHERE p.has_body AND NOT p.is_of_extension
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
            SELECT o.class, o.id FROM body b, LATERAL (
                SELECT tableoid::regclass, oid, pronamespace FROM pg_proc WHERE proname = ANY (b.words)
                UNION ALL
                SELECT tableoid::regclass, oid, relnamespace FROM pg_class
                WHERE relname = ANY (b.words) AND relkind IN ('r', 'p', 'v', 'm', 'f')) o (class, id, schema)
            WHERE r.class = 'pg_proc'::regclass AND b.oid = r.id
              AND (SELECT nspname FROM pg_namespace WHERE oid = o.schema) = ANY (b.schemas)) named (class, id)
        WHERE r.class <> 'pg_class'::regclass) e (class, id, role, invoker)
    WHERE e.id >= 16384 AND e.class IN ('pg_class'::regclass, 'pg_proc'::regclass, 'pg_operator'::regclass)
), relation AS (
    SELECT r.root, r.role, r.in_body, c.oid, c.relkind, c.relname, c.relowner, c.relrowsecurity,
        c.relforcerowsecurity, n.nspname
    FROM reach r JOIN pg_class c ON (c.tableoid, c.oid) = (r.class::oid, r.id)
    JOIN pg_namespace n ON n.oid = c.relnamespace
), view_text AS (
    -- Before version 16, PostgreSQL qualifies the columns of a view over a single source.
    -- Dropping the last name in FROM wherever it qualifies gives all versions one text.
    SELECT v.root, v.in_body, v.oid::regclass::text AS name,
        replace(replace(replace(sql, ' ' || prefix, ' '), '(' || prefix, '('), '[' || prefix, '[') AS sql,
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
    UNION ALL SELECT ARRAY[nspname], ARRAY[relname] FROM relation
    UNION ALL SELECT ARRAY[n.nspname] || b.schemas, ARRAY[p.proname] || b.words
    FROM reach r JOIN pg_proc p ON (p.tableoid, p.oid) = (r.class::oid, r.id)
    JOIN pg_namespace n ON n.oid = p.pronamespace
    LEFT JOIN LATERAL (SELECT * FROM body WHERE oid = p.oid OFFSET 0) b ON true
), watched (schemas, names) AS MATERIALIZED (
    SELECT ARRAY(SELECT DISTINCT unnest(schemas) FROM named), ARRAY(SELECT DISTINCT unnest(names) FROM named)
)
