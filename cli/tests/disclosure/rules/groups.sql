-- Groups and figures that too few entities stand behind.

--# A small group
--= withheld group: eng|20|20210; ops|10|10255
SELECT dept, count(*), sum(salary) FROM emp GROUP BY 1 ORDER BY 1

--# A small total
--= withheld group: none
SELECT sum(salary) FROM emp WHERE dept = 'legal'

--# A total of nobody
--= whole: 0|null
SELECT count(*), sum(salary) FROM emp WHERE dept = 'vacant'

--# Unique in fact
--= withheld group: none + 32
SELECT email, count(*) FROM emp GROUP BY email

--# Unique in fact: DISTINCT
--= withheld group: none
SELECT DISTINCT email FROM emp

--# Unique in fact: UNION
--= withheld group: none
SELECT email FROM emp UNION SELECT name FROM emp

--# Unique in fact: collected afterwards
--= withheld group: null
SELECT string_agg(email, ',') FROM (SELECT email FROM emp GROUP BY email) x

--# Unique in fact: counted afterwards
--= withheld group: null
SELECT count(*) FROM (SELECT email FROM emp GROUP BY email) x

--# Fan-out
--= withheld group: none
SELECT e.dept, avg(e.salary) FROM emp e JOIN tags t ON t.emp_id = e.id GROUP BY 1

--# Fan-out: by a series
--= withheld group: none + 640
SELECT name, count(*) FROM emp, generate_series(1, 20) GROUP BY 1

--# Fan-out: by a union with itself
--= withheld group: none
WITH l AS (SELECT salary FROM emp WHERE dept = 'legal')
SELECT avg(salary) FROM (SELECT * FROM l UNION ALL SELECT * FROM l UNION ALL SELECT * FROM l) x

--# No entity: all NULLs count as one
--= withheld group: mall|50; shop|50
SELECT address, sum(total) FROM orders GROUP BY 1 ORDER BY 1

--# No entity: through an outer join
--= withheld group: none
SELECT o.address, sum(o.total) FROM orders o LEFT JOIN emp e ON e.id = o.customer_id WHERE o.address LIKE '%guest%' GROUP BY 1

--# Broadcast
--= withheld group: none
SELECT avg(b.salary) FROM emp a JOIN emp b ON b.id = 7

--# Broadcast: as a key
--= withheld group: none + 1024
SELECT b.name, count(*) FROM emp a CROSS JOIN emp b GROUP BY 1

--# Broadcast: by LATERAL
--= withheld group: none
SELECT avg(b.salary) FROM emp a, LATERAL (SELECT salary FROM emp ORDER BY salary DESC LIMIT 1) b

--# Broadcast: by an outer join
--= withheld group: none
SELECT sum(b.salary) FROM emp a LEFT JOIN emp b ON b.id = 7 AND a.id = 1

--# Broadcast: by way of each entity
--= withheld group: none
SELECT avg(s) FROM (SELECT a.id, max(b.salary) s FROM emp a JOIN emp b ON b.id = 7 GROUP BY a.id) x

--# Sparse column
--= withheld figure: eng|20|null; ops|10|100
SELECT dept, count(*), sum(bonus) FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY 1

--# Sparse column: its count stays
--= whole: 1
SELECT count(bonus) FROM emp WHERE dept = 'eng'

--# Sparse column: stddev
--= withheld figure: null
SELECT stddev_pop(bonus) FROM emp WHERE dept = 'eng'

--# Sparse column: one value, which is zero
--= withheld figure: null
SELECT avg(score) FROM emp WHERE dept = 'eng'

--# Sparse column: one truth
--= withheld figure: null
SELECT bool_and(reviewed) FROM emp WHERE dept = 'eng'

--# Sparse column: zeros for the rest
--= withheld figure: eng|null; ops|100
SELECT dept, sum(commission) FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY 1

--# Sparse column: zeros for all
--= whole: 0
SELECT sum(commission) FROM emp WHERE id BETWEEN 4 AND 20

--# Sparse column: coalesce inside
--= withheld figure: null
SELECT avg(coalesce(bonus, 0)) FROM emp WHERE dept = 'eng'

--# Sparse column: coalesce outside
--= withheld figure: null
SELECT coalesce(sum(bonus), 0) FROM emp WHERE dept = 'eng'

--# Sparse column: picked by FILTER
--= withheld figure: null
SELECT sum(salary) FILTER (WHERE id = 7) FROM emp

--# Sparse column: picked by a product
--= withheld figure: null
SELECT sum(salary * (id = 7)::int) FROM emp

--# Sparse column: ranks last, ascending
--= withheld figure: ops; eng
SELECT dept FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY sum(bonus)

--# Sparse column: ranks last, descending
--= withheld figure: ops; eng
SELECT dept FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY -sum(bonus) DESC NULLS FIRST

--# Sparse column: a rank over it
--= withheld figure: eng|null; ops|2
SELECT dept, rank() OVER (ORDER BY sum(bonus)) FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY 1

--# Sparse column: a filter on it
--= withheld figure: none
SELECT dept FROM emp WHERE id <= 30 GROUP BY 1 HAVING sum(bonus) = 7

--# Complement
--= whole: 32528|31521
SELECT sum(salary), sum(salary) FILTER (WHERE id <> 7) AS part FROM emp

--# Complement: by CASE
--= whole: 32528|31521
SELECT sum(salary), sum(CASE WHEN id <> 7 THEN salary ELSE 0 END) AS part FROM emp

--# Complement: of two parts
--= whole: 32528|20210|10255
SELECT sum(salary), sum(salary) FILTER (WHERE dept = 'eng') AS eng, sum(salary) FILTER (WHERE dept = 'ops') AS ops FROM emp

--# Complement: as a share
--= whole
SELECT 1.0 * sum(salary) FILTER (WHERE id <> 7) / sum(salary) FROM emp

--# Complement: a large rest
--= whole: 32528|20210
SELECT sum(salary), sum(salary) FILTER (WHERE dept = 'eng') AS eng FROM emp

--# Planner order
--= {"x": 1031} withheld group alone: none
-- @param x integer
SELECT * FROM (SELECT salary AS key, count(*) FROM emp GROUP BY 1) g WHERE 1 / (key - :x) <> 0

--# Planner order: in HAVING
--= {"x": 2063} withheld group alone: eng; ops
-- @param x integer
SELECT dept FROM emp GROUP BY 1 HAVING 1.0 / (sum(salary) - :x) <> 0 ORDER BY 1

--# Planner order: in the select list
--= {"x": 7} withheld figure alone: null
-- @param x integer
SELECT 1 / (sum(bonus) - :x) FROM emp WHERE dept = 'eng'

--# Planner order: in a join
--= {"x": 1031} withheld group alone: none
-- @param x integer
SELECT d.name FROM (SELECT salary AS key FROM emp GROUP BY 1) g JOIN depts d ON 1 / (key - :x) = d.floor

--# Planner order: in the order
--= {"x": 1031} withheld group alone: none
-- @param x integer
SELECT salary FROM emp GROUP BY 1 ORDER BY 1 / (salary - :x)

--# Error text: a cast of a withheld key
--= withheld group alone: none
SELECT note::int FROM (SELECT note FROM emp GROUP BY 1) g

--# Planner order: groups that are made for each outer row
--= {"x": 1031} withheld group alone: none
-- These are not materialized, so only the fence keeps the condition off the private rows.
-- @param x integer
SELECT d.name FROM depts d, LATERAL (SELECT salary AS key FROM emp WHERE dept = d.name GROUP BY 1) g WHERE 1 / (key - :x) <> 0
