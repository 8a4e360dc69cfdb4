-- What each function's body may use. PostgreSQL records nothing about a body in quotes, so its words
-- stand in. Oids from 16384 are users'.
, routine AS NOT MATERIALIZED (
    SELECT p.*, l.lanname, l.lanname NOT IN ('c', 'internal') AS has_body, EXISTS (
            SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')) AS is_of_extension
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
), body AS NOT MATERIALIZED (
    SELECT p.oid, p.pronamespace, s.source, w.words
    FROM routine p, LATERAL (
        -- Comments are left out, unless the body has a kind of quoting that could hide their marks.
        SELECT concat(CASE WHEN p.lanname IN ('sql', 'plpgsql') AND p.prosrc !~ E'\\\\|\\$\\w*\\$'
            THEN regexp_replace(p.prosrc, E'(''[^'']*''|"[^"]*")|--[^\\n\\r]*|/\\*(?:[^*/]|/[^*]|\\*+[^*/])*\\*+/', E'\\1 ', 'g')
            ELSE p.prosrc END, ' ', array_to_string(p.proconfig, ' '))
        OFFSET 0) s (source), LATERAL (
        -- Any character outside ASCII may be part of a name.
        SELECT ARRAY(SELECT DISTINCT word::name FROM unnest(
            regexp_split_to_array(source || ' ' || lower(source), E'[\\x01-/:-@[-^`{-~]+')
            || regexp_split_to_array(lower(source), E'[\\x01-#%-/:-@[-^`{-~]+') || string_to_array(source, '"')) word)
        OFFSET 0) w (words)
    WHERE p.oid >= 16384 AND p.has_body AND NOT p.is_of_extension
), mention (oid, class, id, schema) AS NOT MATERIALIZED (
    SELECT b.oid, o.class, o.id, o.schema FROM body b, LATERAL (
        SELECT tableoid::regclass, oid, pronamespace FROM pg_proc WHERE proname = ANY (b.words)
        UNION ALL
        SELECT tableoid::regclass, oid, relnamespace FROM pg_class
        WHERE relname = ANY (b.words) AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
        UNION ALL
        SELECT tableoid::regclass, oid, typnamespace FROM pg_type
        WHERE typname = ANY (b.words) AND typtype IN ('e', 'd')
        UNION ALL
        SELECT tableoid::regclass, oid, oprnamespace FROM pg_operator own
        WHERE oid >= 16384 AND strpos(b.source, oprname) > 0
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (own.tableoid, own.oid, 'e'))
        UNION ALL
        -- A cast is in no schema, and an implicit one runs without being named.
        SELECT own.tableoid::regclass, own.oid, NULL FROM pg_cast own JOIN pg_type t ON t.oid = own.casttarget
        WHERE own.oid >= 16384 AND own.castfunc >= 16384
          AND (own.castcontext <> 'e' OR t.oid < 16384 OR t.typname = ANY (b.words))
          AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (own.tableoid, own.oid) AND deptype IN ('e', 'i'))
    ) o (class, id, schema)
    WHERE o.id >= 16384
)
