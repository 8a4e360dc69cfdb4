-- A hash of the versions of the catalog rows that decide what the objects in `watched` mean, on this
-- server, for this role and search path. Oids from 16384 are users'. Each operator has an exact match
-- in pg_catalog, so no other can run.
SELECT pg_catalog.concat(extract(epoch FROM pg_catalog.pg_postmaster_start_time()),
    current_user, pg_catalog.current_setting('tallygate.search_path', true), ' ',
    pg_catalog.sum(pg_catalog.hashtextextended(version, 0))) AS fingerprint
FROM watched w, LATERAL (
    SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_operator WHERE oid >= '16384'
    UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_cast WHERE oid >= '16384'
    UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_enum
    UNION ALL SELECT pg_catalog.concat(pg_catalog.pg_partition_root(ftrelid)::pg_catalog.oid) FROM pg_catalog.pg_foreign_table
    UNION ALL SELECT pg_catalog.concat(xmin, pg_catalog.has_schema_privilege(oid, 'USAGE'))
        FROM pg_catalog.pg_namespace WHERE nspname = ANY (w.schemas)
    UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_proc WHERE proname = ANY (w.names) AND oid >= '16384'
    UNION ALL SELECT pg_catalog.concat(c.oid, part) FROM pg_catalog.pg_class c, LATERAL (
        SELECT pg_catalog.concat(c.xmin)
        UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0
        UNION ALL SELECT pg_catalog.concat(xmin, indisvalid) FROM pg_catalog.pg_index WHERE indrelid = c.oid
        UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_inherits WHERE inhparent = c.oid AND c.relkind <> 'p'
        UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid
        UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_policy WHERE polrelid = c.oid
        UNION ALL SELECT pg_catalog.concat(xmin) FROM pg_catalog.pg_auth_members WHERE c.relrowsecurity
        UNION ALL SELECT pg_catalog.concat(oid, rolsuper, rolbypassrls, rolinherit) FROM pg_catalog.pg_roles WHERE c.relrowsecurity
    ) parts (part)
    WHERE c.relname = ANY (w.names)
      AND (pg_catalog.parse_ident(c.relnamespace::pg_catalog.regnamespace::pg_catalog.text))[1]::pg_catalog.name = ANY (w.schemas)
) versions (version)
