-- A hash of the versions of the catalog rows that decide what the objects in `watched` mean.
-- Oids from 16384 are users'. Each operator here has an exact match in pg_catalog, so no other can run.
SELECT pg_catalog.encode(pg_catalog.sha256(pg_catalog.textsend(pg_catalog.concat(
    extract(epoch FROM pg_catalog.pg_postmaster_start_time()),
    ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_operator WHERE oid >= '16384' ORDER BY oid),
    ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_enum ORDER BY oid),
    ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_cast WHERE oid >= '16384' ORDER BY oid),
    ARRAY(
        SELECT (n.oid, n.xmin, pg_catalog.has_schema_privilege(n.oid, 'USAGE'))
        FROM pg_catalog.pg_namespace n WHERE n.nspname = ANY (w.schemas) ORDER BY n.oid),
    ARRAY(
        SELECT (p.oid, p.xmin)
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
        WHERE p.proname = ANY (w.names) AND n.nspname = ANY (w.schemas) AND p.oid >= '16384' ORDER BY p.oid),
    ARRAY(
        SELECT pg_catalog.concat(c.oid, ' ', c.xmin,
            ARRAY(SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
            ARRAY(SELECT (indexrelid, xmin, indisvalid) FROM pg_catalog.pg_index WHERE indrelid = c.oid ORDER BY indexrelid),
            CASE WHEN c.relhassubclass THEN EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) END,
            CASE WHEN c.relhasrules THEN
                ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid ORDER BY oid) END,
            CASE WHEN c.relrowsecurity THEN pg_catalog.concat(
                ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_policy WHERE polrelid = c.oid ORDER BY oid),
                ARRAY(SELECT (roleid, member, xmin) FROM pg_catalog.pg_auth_members ORDER BY roleid, member, grantor),
                ARRAY(SELECT (oid, rolsuper, rolbypassrls, rolinherit) FROM pg_catalog.pg_roles ORDER BY oid)) END)
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relname = ANY (w.names) AND n.nspname = ANY (w.schemas) ORDER BY c.oid)
))), 'hex') AS fingerprint
FROM watched w
