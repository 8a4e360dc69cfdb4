-- Pins each setting that a result could depend on, and gives the server process.
WITH own AS (
    -- The limits that the role, the database or the URL has set, in milliseconds. None is ever raised.
    SELECT pg_catalog.array_agg(nullif(pg_catalog.int4(
        1000.0 * extract(epoch FROM pg_catalog.current_setting(name)::interval)), 0) ORDER BY place) AS limits,
        -- Unless it is named, `pg_temp` comes first, where a pooler's other clients may have left tables.
        pg_catalog.concat_ws(', ', 'pg_catalog', (
            SELECT nullif(reset_val, '') FROM pg_catalog.pg_settings WHERE {runs_bodies} AND name = 'search_path'),
            nullif({path}, ''), 'pg_temp') AS path,
        {lasts} AS lasts
    FROM (VALUES (1, 'statement_timeout'), (2, 'lock_timeout'), (3, 'idle_in_transaction_session_timeout'),
        (4, 'idle_session_timeout')) AS own (place, name)
), setting (name, value) AS (
    SELECT name, value::pg_catalog.text FROM own, LATERAL (VALUES
        ('statement_timeout', least({statement_limit}, limits[1])),
        -- A wait on a lock ends first, so that it is known for one.
        ('lock_timeout', least({lock_limit}, (limits[1] + 1) / 2, limits[2])),
        ('idle_in_transaction_session_timeout', least({statement_limit}, limits[3])),
        ('idle_session_timeout', least(7200000, limits[4])),
        -- Not every system can watch for a closed connection.
        ('client_connection_check_interval', CASE WHEN pg_catalog.version() ~ '-linux' THEN 1000 END),
        -- So that a firewall keeps an idle connection.
        ('tcp_keepalives_idle', CASE WHEN lasts THEN 60 END)
    ) AS limited (name, value)
    WHERE {statement_limit}::pg_catalog.int4 IS NOT NULL
    UNION ALL VALUES
        ('default_transaction_read_only', 'on'),
        ('default_transaction_isolation', 'read committed'),
        ('TimeZone', {time_zone}),
        ('search_path', (SELECT path FROM own)),
        -- For the fingerprint, which is also taken under another search path.
        ('tallygate.search_path', (SELECT path FROM own)),
        -- A throwaway database may lack the real one's configuration.
        ('default_text_search_config', (
            SELECT {text_search} FROM pg_catalog.parse_ident({text_search}) AS part, pg_catalog.pg_ts_config c
            JOIN pg_catalog.pg_namespace n ON n.oid = c.cfgnamespace
            WHERE n.nspname = part[1] AND c.cfgname = part[2])),
        ('timezone_abbreviations', nullif('Default', pg_catalog.current_setting('timezone_abbreviations'))),
        ('DateStyle', 'ISO, MDY'),
        ('IntervalStyle', 'postgres'),
        ('standard_conforming_strings', 'on'),
        ('quote_all_identifiers', 'off'),
        ('transform_null_equals', 'off'),
        ('array_nulls', 'on'),
        ('extra_float_digits', '1'),
        ('bytea_output', 'hex'),
        ('xmlbinary', 'base64'),
        ('xmloption', 'content'),
        ('lc_monetary', 'C'),
        ('lc_numeric', 'C'),
        ('lc_time', 'C'),
        -- Above zero, an index scan returns a random part of its rows.
        ('gin_fuzzy_search_limit', '0'),
        -- When it is off, even a policy that shows every row is an error.
        ('row_security', 'on'),
        -- It would compile the guards' exact counts, which seldom run.
        ('jit', 'off'),
        -- A generic plan for `{time_zone} IS NULL OR c = {time_zone}` scans the table.
        ('plan_cache_mode', 'force_custom_plan')
)
SELECT pg_catalog.pg_backend_pid(),
    coalesce((SELECT extract(epoch FROM backend_start)::pg_catalog.text
              FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())), ''),
    lasts,
    (SELECT rolconnlimit FROM pg_catalog.pg_roles WHERE {renames} AND rolname = session_user AND NOT rolsuper),
    (SELECT pg_catalog.count(pg_catalog.set_config(name, value, NOT lasts)) FROM setting WHERE value IS NOT NULL),
    CASE WHEN {renames} THEN pg_catalog.set_config('application_name',
        pg_catalog.regexp_replace(pg_catalog.current_setting('application_name'), '^tallygate:[0-9a-f]+:', ''), false) END
FROM own
