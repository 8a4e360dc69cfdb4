-- One listed table's visible columns, primary key, foreign keys, other constraints and indexes.
--
-- @param table text: A table's name from list_tables, with or without its schema.
-- @example {"table": "payments"}
WITH constraints AS (
    SELECT * FROM tallygate.constraints
)
SELECT t.table_schema, t.table_name, t.kind, t.comment,
       (SELECT json_agg(json_build_object('name', c.column_name, 'type', c.data_type,
                                          'nullable', c.nullable, 'comment', c.comment)
                        ORDER BY c.position)
        FROM tallygate.columns c
        WHERE (c.table_schema, c.table_name) = (t.table_schema, t.table_name)) AS columns,
       (SELECT k.columns
        FROM constraints k
        WHERE (k.table_schema, k.table_name) = (t.table_schema, t.table_name)
          AND k.kind = 'primary key') AS primary_key,
       (SELECT coalesce(json_agg(json_build_object('columns', k.columns,
                                                   'schema', k.referenced_schema,
                                                   'table', k.referenced_table,
                                                   'references', k.referenced_columns)
                                 ORDER BY k.constraint_name), '[]')
        FROM constraints k
        WHERE (k.table_schema, k.table_name) = (t.table_schema, t.table_name)
          AND k.kind = 'foreign key') AS foreign_keys,
       ARRAY(SELECT k.definition
             FROM constraints k
             WHERE (k.table_schema, k.table_name) = (t.table_schema, t.table_name)
               AND k.kind NOT IN ('primary key', 'foreign key')
             ORDER BY k.constraint_name) AS constraints,
       ARRAY(SELECT i.definition
             FROM tallygate.indexes i
             WHERE (i.table_schema, i.table_name) = (t.table_schema, t.table_name)
             ORDER BY i.index_name) AS indexes
FROM tallygate.tables t
WHERE :table IN (t.table_name, t.table_schema || '.' || t.table_name)
ORDER BY t.table_schema;
