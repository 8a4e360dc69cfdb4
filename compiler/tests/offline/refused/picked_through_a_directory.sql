-- A tool.
-- @param names text[]
SELECT sum(salary) FROM emp e JOIN agents a ON a.id = e.id WHERE a.name = ANY(:names);
