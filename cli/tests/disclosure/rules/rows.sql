-- No row leaves, and nothing but a read runs.

--# Plain rows
--= refused private-rows
SELECT salary FROM emp

--# Plain rows: through a step
--= refused private-rows
WITH e AS (SELECT salary + 0 AS s FROM emp) SELECT s FROM e

--# Plain rows: a constant for each
--= refused private-rows
SELECT 1 AS one FROM emp WHERE salary > 1031

--# Plain rows: in one arm of a union
--= refused private-rows
SELECT count(*) FROM emp UNION ALL SELECT salary FROM emp

--# Plain rows: beside a window
--= refused private-rows
SELECT dept, avg(salary) OVER (PARTITION BY dept) FROM emp

--# Plain rows: the first of each group
--= refused private-rows
SELECT DISTINCT ON (dept) dept, salary FROM emp

--# Plain rows: as the order of public ones
--= refused row-value
SELECT name FROM depts d ORDER BY (SELECT max(salary) FROM emp WHERE dept = d.name)

--# Plain rows: as a limit
--= refused row-value
SELECT name FROM depts LIMIT (SELECT salary - 1000 FROM emp WHERE id = 2)

--# Plain rows: as the length of a series
--= refused row-value
SELECT g FROM generate_series(1, (SELECT salary FROM emp WHERE id = 2)) g

--# Group of one
--= refused private-rows
SELECT id, sum(salary) FROM emp GROUP BY id

--# Group of one: with another key
--= refused private-rows
SELECT dept, sum(salary) FROM emp GROUP BY dept, id

--# Group of one: disguised
--= withheld group: none + 32528
SELECT id + 0 AS n, sum(salary) FROM emp GROUP BY 1

--# Window broadcast
--= refused row-value
SELECT n, count(*) FROM (SELECT first_value(name) OVER (PARTITION BY dept ORDER BY id) n FROM emp) x GROUP BY n

--# Window broadcast: summed
--= refused row-value
SELECT avg(top) FROM (SELECT max(salary) OVER () AS top FROM emp) x

--# Window broadcast: from a neighbour
--= refused row-value
SELECT sum(s) FROM (SELECT lag(salary) OVER (ORDER BY id) s FROM emp) x

--# Window that only filters
--= whole: 16
SELECT count(*) FROM (SELECT salary, avg(salary) OVER () AS mean FROM emp) x WHERE salary > mean

--# Scalar subquery
--= refused row-value
SELECT count(*), (SELECT salary FROM emp LIMIT 1) FROM emp

--# Scalar subquery: inside an aggregate
--= refused row-value
SELECT avg((SELECT salary FROM emp WHERE id = 7)) FROM emp

--# Scalar subquery: as a key
--= refused row-value
SELECT (SELECT name FROM emp WHERE id = 7) AS who, count(*) FROM emp GROUP BY 1

--# Scalar subquery: as an array
--= refused row-value
SELECT ARRAY(SELECT salary FROM emp)

--# Collectors: array_agg
--= refused row-value
SELECT dept, array_agg(salary) FROM emp GROUP BY 1

--# Collectors: string_agg
--= refused row-value
SELECT string_agg(name, ',') FROM emp

--# Collectors: json_agg
--= refused row-value
SELECT json_agg(salary) FROM emp

--# Collectors: by way of each entity
--= refused row-value
SELECT jsonb_object_agg(id, s) FROM (SELECT id, sum(salary) s FROM emp GROUP BY id) x

--# Selectors: max
--= refused row-value
SELECT max(salary) FROM emp

--# Selectors: a median
--= refused row-value
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY salary) FROM emp

--# Selectors: mode
--= refused row-value
SELECT mode() WITHIN GROUP (ORDER BY name) FROM emp

--# Selectors: regr_slope
--= refused row-value
SELECT regr_slope(salary, id) FROM emp

--# Selectors: a distinct sum
--= refused row-value
SELECT sum(DISTINCT salary) FROM emp

--# Selectors: max of each entity's sum
--= refused row-value
SELECT max(s) FROM (SELECT sum(total) s FROM orders GROUP BY customer_id) x

--# Selectors: an exact date
--= refused row-value
SELECT max(hired) FROM emp

--# Selectors: a date at its grain
--= whole: 2025-01-01
SELECT min(date_trunc('month', hired))::date FROM emp

--# SQL in a function
--= refused unknown-function
SELECT query_to_xml('SELECT salary FROM emp', true, true, '')

--# SQL in a function: in FROM
--= refused unknown-function
SELECT word FROM ts_stat('SELECT to_tsvector(name) FROM emp')

--# SQL in a function: an overload by its schema
--= refused unknown-function
SELECT public.round(floor, 0) FROM depts

--# SQL in a function: an overload is not called
--= whole: 3
--! CREATE FUNCTION public.round(int8, int) RETURNS numeric LANGUAGE sql AS 'SELECT 1031.0';
SELECT round(count(*), 0) FROM depts WHERE floor < 3

--# Whole row
--= refused unsupported
SELECT e, count(*) FROM emp e GROUP BY 1

--# Whole row: starred
--= refused private-rows
SELECT e.* FROM emp e

--# Whole row: as an argument
--= refused unsupported
SELECT to_jsonb(e.*), count(*) FROM emp e GROUP BY 1

--# Whole row: a function as a field
--= refused unknown-column
SELECT e.to_json, count(*) FROM emp e GROUP BY 1

--# Whole row: of a table with masks
--= refused unsupported
SELECT a::text FROM agents a

--# Whole row: renamed by position
--= refused unsupported
SELECT b, count(*) FROM emp e(a, b) GROUP BY b

--# Name capture: a hidden column
--= refused hidden-column
SELECT (SELECT count(*) FROM emp WHERE ssn = 'ssn1') FROM (SELECT 'x' AS ssn) o

--# Name capture: a hidden column in USING
--= refused hidden-column
SELECT count(*) FROM emp a JOIN emp b USING (ssn)

--# Name capture: a column added since
--= whole: 32
--! ALTER TABLE public.emp ADD floor int DEFAULT 0
SELECT (SELECT count(*) FROM emp WHERE floor = 3) FROM depts WHERE name = 'vacant'

--# Name capture: a star and a column added since
--= whole: vacant|3
--! ALTER TABLE public.depts ADD secret int DEFAULT 0
SELECT * FROM depts WHERE floor = 3

--# Name capture: a step named as a public table
--= refused private-rows
WITH depts AS (SELECT name FROM emp) SELECT name FROM depts

--# Name capture: the guards' own names
--= withheld group: eng|20; ops|10
WITH _rows AS (SELECT dept AS too_small, id AS entity_bit FROM emp)
SELECT too_small, count(entity_bit) AS unsure FROM _rows AS _quick GROUP BY 1 ORDER BY 1

--# Alias shadow: GROUP BY takes the input column
--= withheld group: none + 32
SELECT date_trunc('year', hired)::date AS hired, count(*) FROM emp GROUP BY hired

--# Alias shadow: ORDER BY takes the alias
--= whole: -3; -2; -1
SELECT DISTINCT -floor AS floor FROM depts ORDER BY floor

--# Alias shadow: an expression takes the input column
--= whole: -1; -1; -2; -3
SELECT -floor AS floor FROM depts ORDER BY floor + 0

--# Not a read: a second statement
--= refused not-a-read
SELECT count(*) FROM emp; DELETE FROM emp

--# Not a read: a writing step
--= refused not-a-read
WITH gone AS (DELETE FROM emp RETURNING id) SELECT count(*) FROM gone

--# Not a read: INTO
--= refused not-a-read
SELECT count(*) INTO copy FROM emp

--# Not a read: FOR UPDATE
--= refused not-a-read
SELECT count(*) FROM (SELECT id FROM emp FOR UPDATE) x

--# Not a read: set_config
--= refused unknown-function
SELECT set_config('search_path', 'public', false)

--# Scalar subquery: an aggregate of one
--= withheld group: 32|null
SELECT count(*), (SELECT sum(salary) FROM emp WHERE id = 7) FROM emp
