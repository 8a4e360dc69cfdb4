-- The tables that this gateway's policy lists, each with its visible columns and their types.
--
-- @column estimated_rows: From the planner's statistics, so not an exact count.
-- @example {}
SELECT t.table_schema, t.table_name, t.kind, t.estimated_rows, t.size_bytes, t.comment,
       (SELECT json_agg(json_build_object('name', c.column_name, 'type', c.data_type)
                        ORDER BY c.position)
        FROM tallygate.columns c
        WHERE c.table_schema = t.table_schema AND c.table_name = t.table_name) AS columns
FROM tallygate.tables t
ORDER BY t.table_schema, t.table_name;
