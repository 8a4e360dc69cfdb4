-- Queries that once named someone, or gave a wrong answer. Those over `emp` are tried with its
-- list of exact columns, with `exact = true`, and with `exact = false`.

--# Named by absence: HAVING
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT s.name FROM staff s LEFT JOIN emp e ON e.id = s.id AND NOT e.sick GROUP BY s.name HAVING count(e.id) = 0

--# Named by absence: a count of zero
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT s.name, count(e.id) FROM staff s LEFT JOIN emp e ON e.id = s.id AND NOT e.sick GROUP BY s.name

--# Named by absence: a right join
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT s.name, count(e.id) FROM (SELECT id FROM emp WHERE NOT sick) e RIGHT JOIN staff s USING (id) GROUP BY s.name

--# Named by absence: a full join
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT s.name, count(e.id) FROM (SELECT id FROM emp WHERE NOT sick) e FULL JOIN staff s ON s.id = e.id GROUP BY s.name

--# Named by absence: an anti-join
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT s.name FROM staff s LEFT JOIN emp e ON e.id = s.id AND NOT e.sick WHERE e.id IS NULL

--# Named by absence: EXCEPT
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT id FROM staff EXCEPT SELECT id FROM emp WHERE NOT sick

--# Named by absence: EXCEPT of names
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff EXCEPT SELECT s.name FROM staff s JOIN emp e ON e.id = s.id WHERE NOT e.sick

--# Named by absence: NOT EXISTS
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff s WHERE NOT EXISTS (SELECT FROM emp e WHERE e.id = s.id AND NOT e.sick)

--# Named by absence: NOT IN
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff WHERE id NOT IN (SELECT id FROM emp WHERE NOT sick)

--# Named by absence: a count in a subquery
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name, (SELECT count(*) FROM emp e WHERE e.id = s.id AND NOT e.sick) FROM staff s

--# Named by absence: LATERAL
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff s, LATERAL (SELECT count(*) AS n FROM emp e WHERE e.id = s.id AND NOT e.sick) well WHERE n = 0

--# Named by absence: a cast of the entity
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff s WHERE NOT EXISTS (SELECT FROM emp e WHERE e.id::text = s.id::text AND NOT e.sick)

--# Named by absence: arithmetic on the entity
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT name FROM staff s WHERE NOT EXISTS (SELECT FROM emp e WHERE e.id - s.id = 0 AND NOT e.sick)

--# Named by absence: a range of one
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT name FROM staff s WHERE NOT EXISTS (SELECT FROM emp e WHERE e.id BETWEEN s.id AND s.id AND NOT e.sick)

--# Named by absence: a series of ids
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT n FROM generate_series(1, 106) n LEFT JOIN emp e ON e.id = n AND NOT e.sick GROUP BY n HAVING count(e.id) = 0

--# Named by presence
--= refused private-rows
--% tables.emp.exact = true
--= refused private-rows
--% tables.emp.exact = false
--= refused private-rows
SELECT name FROM staff WHERE id IN (SELECT id FROM emp WHERE sick)

--# A directory's column as a key that many share
--= whole: north|53; south|53
--% tables.emp.exact = true
--= whole: north|53; south|53
--% tables.emp.exact = false
--= withheld: north|53±5; south|53±5
SELECT office, count(*) FROM emp JOIN staff USING (id) GROUP BY 1 ORDER BY 1

--# Picked through a directory: a list of names
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param names text[]
SELECT sum(salary) FROM emp e JOIN staff s ON s.id = e.id WHERE s.name = ANY(:names)

--# Picked through a directory: a name left out
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT sum(salary) FROM emp JOIN staff USING (id) WHERE name <> :name

--# Picked through a directory: its id
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param id integer
SELECT sum(salary) FROM emp e, staff s WHERE s.id = e.id AND s.id <> :id

--# Picked through a directory: FILTER
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT count(*) FILTER (WHERE name = :name AND sick) FROM emp JOIN staff USING (id)

--# Picked through a directory: IN
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT sum(salary) FROM emp WHERE id IN (SELECT id FROM staff WHERE name <> :name)

--# Picked through a directory: EXISTS
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT sum(salary) FROM emp e WHERE NOT EXISTS (SELECT FROM staff s WHERE s.id = e.id AND name = :name)

--# Picked through a directory: an inner step
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
WITH chosen AS (SELECT id FROM staff WHERE name <> :name) SELECT sum(salary) FROM emp JOIN chosen USING (id)

--# Picked through a directory: a scalar subquery
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT sum(salary) FROM emp WHERE id <> (SELECT id FROM staff WHERE name = :name)

--# Picked through a directory: a second directory
--= refused differencing
--% tables.emp.exact = true
--= refused differencing
--% tables.emp.exact = false
--= refused differencing
-- @param name text
SELECT sum(salary) FROM emp e JOIN staff a ON a.id = e.id JOIN staff b ON b.id = a.id WHERE b.name <> :name

--# Picked through a directory: a column that the policy makes a dimension
--= refused differencing
--% tables.staff.dimensions = ["office"]
--= {"office": "north"} whole: 53
-- @param office text
SELECT count(*) FROM emp JOIN staff USING (id) WHERE office = :office

--# Empty bins: joined before grouping
--= withheld: 5|40±5; 6|null; 7|null; 8|null; 9|null; 10|60±5
--% tables.emp.exact = true
--= withheld group: 5|40; 10|60 + 6
--% tables.emp.exact = false
--= withheld: 5|40±5; 6|null; 7|null; 8|null; 9|null; 10|60±5
SELECT bin, count(e.id) FROM generate_series(5, 10) bin LEFT JOIN emp e ON e.salary / 100 = bin GROUP BY 1 ORDER BY 1

--# Empty bins: joined after grouping
--= withheld: 5|40±5; 6|null; 7|null; 8|null; 9|null; 10|60±5
--% tables.emp.exact = true
--= withheld group: 5|40; 6|null; 7|null; 8|null; 9|null; 10|60
--% tables.emp.exact = false
--= withheld: 5|40±5; 6|null; 7|null; 8|null; 9|null; 10|60±5
SELECT bin, coalesce(n, 0) FROM generate_series(5, 10) bin
LEFT JOIN (SELECT salary / 100 AS bin, count(*) AS n FROM emp GROUP BY 1) h USING (bin) ORDER BY 1

--# Empty bins: a subquery for each
--= refused approximate
--% tables.emp.exact = true
--= withheld group: 5|40; 6|null; 7|null; 8|null; 9|null; 10|60
--% tables.emp.exact = false
--= refused approximate
SELECT bin, (SELECT count(*) FROM emp WHERE salary / 100 = bin) FROM generate_series(5, 10) bin ORDER BY 1

--# Empty bins: bands from VALUES
--= refused approximate
--% tables.emp.exact = true
--= withheld group: 500|40
--% tables.emp.exact = false
--= refused approximate
SELECT low, count(e.id) FROM (VALUES (500), (700), (900)) bands (low) LEFT JOIN emp e ON salary >= low AND salary < low + 100 GROUP BY 1 ORDER BY 1

--# Empty bins: only the empty ones
--= withheld: none
--% tables.emp.exact = true
--= withheld group: none
--% tables.emp.exact = false
--= withheld: none
SELECT bin FROM generate_series(5, 10) bin LEFT JOIN emp e ON e.salary / 100 = bin GROUP BY 1 HAVING count(e.id) = 0

--# Empty bins: NOT EXISTS
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT bin FROM generate_series(5, 10) bin WHERE NOT EXISTS (SELECT FROM emp WHERE salary / 100 = bin)

--# Empty bins: EXCEPT
--= refused approximate
--% tables.emp.exact = true
--= withheld group: none
--% tables.emp.exact = false
--= refused approximate
SELECT generate_series(5, 10) AS bin EXCEPT SELECT salary / 100 FROM emp

--# Another entity: IN
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE manager_id IN (SELECT id FROM emp WHERE sick) GROUP BY 1

--# Another entity: NOT IN
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE manager_id NOT IN (SELECT id FROM emp WHERE NOT sick) GROUP BY 1

--# Another entity: ANY
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE manager_id = ANY(SELECT id FROM emp WHERE sick) GROUP BY 1

--# Another entity: EXISTS
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE EXISTS (SELECT FROM emp m WHERE m.id = e.manager_id AND m.sick) GROUP BY 1

--# Another entity: NOT EXISTS
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE NOT EXISTS (SELECT FROM emp m WHERE m.id = e.manager_id AND NOT m.sick) GROUP BY 1

--# Another entity: a scalar subquery
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, count(*) FROM emp e WHERE (SELECT sick FROM emp m WHERE m.id = e.manager_id) GROUP BY 1

--# Another entity: a count
--= refused approximate
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused approximate
SELECT manager_id, count(*) FROM emp e WHERE (SELECT count(*) FROM emp m WHERE m.id = e.manager_id AND m.sick) > 0 GROUP BY 1

--# Another entity: a join
--= withheld: none
--% tables.emp.exact = true
--= withheld group: none
--% tables.emp.exact = false
--= refused approximate
SELECT e.manager_id, count(*) FROM emp e JOIN emp m ON m.id = e.manager_id WHERE m.sick GROUP BY 1

--# Another entity: CASE in a figure
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, sum(CASE WHEN manager_id IN (SELECT id FROM emp WHERE sick) THEN 1 ELSE 0 END) FROM emp GROUP BY 1

--# Another entity: CASE in a key
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT manager_id, CASE WHEN EXISTS (SELECT FROM emp m WHERE m.id = e.manager_id AND m.sick) THEN 'sick' END AS state FROM emp e GROUP BY 1, 2

--# Another entity: an outer join that finds nobody
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT e.manager_id, count(*) FROM emp e LEFT JOIN emp m ON m.id = e.manager_id AND NOT m.sick WHERE m.id IS NULL GROUP BY 1

--# Another entity: after release
--= refused approximate
--% tables.emp.exact = true
--= withheld group: none
--% tables.emp.exact = false
--= refused approximate
SELECT manager_id FROM emp GROUP BY 1 HAVING manager_id IN (SELECT id FROM emp WHERE sick)

--# An extreme of an expression: a difference
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT max(left_on - hired) FROM emp

--# An extreme of an expression: a concatenation
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT min(concat(hired, left_on)) FROM emp

--# An extreme of an expression: a pair with another dimension
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT min(hired || dept) FROM emp

--# An extreme of an expression: an inner step
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT max(days) FROM (SELECT left_on - hired AS days FROM emp) e

--# An extreme of an expression: a date made of two
--= refused row-value
--% tables.emp.exact = true
--= refused row-value
--% tables.emp.exact = false
--= refused row-value
SELECT max(hired + (left_on - hired) * 1000) FROM emp

--# Two columns
--= whole: 20000±8500|20070±9000
--% tables.emp.exact = true
--= whole: 20000|20070
--% tables.emp.exact = false
--= whole: 20000±8500|20070±9000
SELECT sum(salary) AS base, sum(salary + coalesce(bonus, 0)) AS with_bonus FROM emp WHERE dept = 'ops'

--# Two groupings
--= withheld group: eng|null|60000±8500; ops|null|20000±8500; null|north|40900±8500; null|south|40000±8500
--% tables.emp.exact = true
--= withheld group: eng|null|60000; ops|null|20000; null|north|40900; null|south|40000
--% tables.emp.exact = false
--= withheld: eng|null|60000±8500; ops|null|20000±8500; null|north|40900±8500; null|south|40000±8500
SELECT dept, site, sum(salary) FROM emp WHERE id <= 101 GROUP BY GROUPING SETS ((dept), (site)) ORDER BY 1, 2

--# Cancelling rows
--= whole: 1000±?
--% tables.emp.exact = true
--= whole: 1000
--% tables.emp.exact = false
--= whole: 1000±?
SELECT sum(x) FROM (SELECT id, salary AS x FROM emp UNION ALL SELECT id, -salary FROM emp WHERE id <> 7) owed

--# A column that is NOT NULL in name only
--% tables.emp.exact = true
--= withheld figure: null
--! ALTER TABLE public.emp ALTER sick DROP NOT NULL; UPDATE public.emp SET sick = NULL WHERE id <> 7
SELECT bool_or(sick) FROM emp

--# A column that is NOT NULL in name only: an average
--= withheld figure: null
--% tables.emp.exact = true
--= withheld figure: null
--! ALTER TABLE public.emp ALTER salary DROP NOT NULL; UPDATE public.emp SET salary = NULL WHERE id <> 7
SELECT avg(salary) FROM emp

--# A weight that is no number
--= withheld group: five|1
--% tables.ledger.weight = "exact_units"
--= withheld group: five|1
SELECT label, sum(revenue) FROM ledger GROUP BY 1

--# A weight that is no number, under fan-out
--= withheld group: five|2
SELECT label, sum(revenue) FROM ledger, generate_series(1, 2) GROUP BY 1

--# Floats summed twice
--= whole
SELECT sum(daily) FROM (SELECT day, sum(used) AS daily FROM readings GROUP BY 1) days

--# A denied table's partition
--= refused unknown-table
SELECT count(*) FROM payroll_2026

--# A denied table's partition, two levels down
--= refused unknown-table
SELECT count(*) FROM payroll_2026_all

--# A denied table's child
--= refused unknown-table
SELECT count(*) FROM reviews_2026

--# A table that only shares the glob
--= whole: 106
SELECT count(*) FROM trips_2026

--# Empty bins: a join to a public table does not open a key to a list
--= withheld group: none
WITH g AS (SELECT amount FROM sales LEFT JOIN depts ON floor = amount GROUP BY 1)
SELECT bin FROM generate_series(69, 71) bin WHERE bin NOT IN (SELECT amount FROM g)
