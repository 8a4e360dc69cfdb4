-- A tool.
SELECT n FROM generate_series(1, 99) n WHERE n NOT IN (SELECT salary / 1000 FROM emp);
