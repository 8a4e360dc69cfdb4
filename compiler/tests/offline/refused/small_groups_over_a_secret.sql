-- A tool.
-- @allow small_groups: A reason.
SELECT name, count(*) FROM emp GROUP BY 1;
