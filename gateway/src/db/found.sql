-- The last part: the JSON of all that was found.
SELECT json_build_object(
    'tables', ARRAY(
        SELECT json_build_object(
            'name', json_build_object('schema', l.nspname, 'name', l.relname),
            'kind', CASE l.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view'
                WHEN 'f' THEN 'foreign_table' ELSE 'table' END,
            'columns', coalesce(c.columns, '[]'),
            'primary_key', coalesce((SELECT columns FROM key WHERE indrelid = l.oid AND indisprimary), '[]'),
            'unique', ARRAY(SELECT columns FROM key WHERE indrelid = l.oid AND NOT indisprimary))
        FROM listed l LEFT JOIN (
            SELECT a.attrelid, json_agg(json_build_object(
                'name', a.attname,
                'type', b.name || CASE WHEN b.is_array THEN '[]' ELSE '' END,
                'not_null', a.not_null) ORDER BY a.attnum) AS columns
            FROM attribute a JOIN base b ON b.declared = a.atttypid GROUP BY 1
        ) c ON c.attrelid = l.oid),
    'enums', (
        SELECT coalesce(json_object_agg(name,
            ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder)), '{}')
        FROM base b WHERE typtype = 'e'),
    'extension_schemas', ARRAY(SELECT nspname FROM extension_schema),
    'overloaded_operators', '[]'::json,
    'bodies', (
        SELECT coalesce(json_object_agg(root, encode(sha256(convert_to(text, 'UTF8')), 'hex')), '{}')
        FROM (SELECT root, string_agg(text, '' ORDER BY text COLLATE "C") AS text FROM body_text GROUP BY 1) b),
    'text_search', (
        SELECT format('%s.%I', c.cfgnamespace::regnamespace, c.cfgname) FROM pg_ts_config c, pg_settings s
        WHERE s.name = 'default_text_search_config' AND s.reset_val IN (
            quote_ident(c.cfgname), format('%s.%I', c.cfgnamespace::regnamespace, c.cfgname))
        ORDER BY c.oid LIMIT 1),
    'view_texts', (
        SELECT coalesce(json_object_agg(root, view), '{}') FROM (
            SELECT root, json_build_object(
                'text', string_agg(name || sql, '' ORDER BY name COLLATE "C"),
                'is_entangled', bool_or(is_entangled)) AS view
            FROM view_text WHERE NOT in_body GROUP BY 1) v),
    'own_path', ARRAY(SELECT schema FROM own_path),
    'operators', ARRAY(SELECT json_build_array(nspname, oprname) FROM own_operator),
    'unusable_schemas', ARRAY(
        SELECT n.nspname FROM pg_namespace n
        WHERE n.oid IN (SELECT oprnamespace FROM pg_operator WHERE oid >= 16384) AND NOT has_schema_privilege(n.oid, 'USAGE')
        ORDER BY 1),
    'filtered', ARRAY(
        SELECT json_build_object('from', root, 'role', rolname, 'table', json_build_object('schema', nspname, 'name', relname))
        FROM filtered ORDER BY nspname, relname, rolname),
    'in_bodies', ARRAY(SELECT json_build_object('schema', nspname, 'name', relname) FROM relation WHERE in_body),
    'unreadable', ARRAY(
        SELECT json_build_object('from', root, 'role', pg_get_userbyid(role), 'table', json_build_object('schema', nspname, 'name', relname))
        FROM relation WHERE in_body AND NOT has_any_column_privilege(role, oid, 'SELECT') ORDER BY nspname, relname),
    'role', current_user,
    'watched', (SELECT json_build_object('schemas', schemas, 'names', names, 'fingerprint', fingerprint) FROM watched, fingerprint)
)::text
