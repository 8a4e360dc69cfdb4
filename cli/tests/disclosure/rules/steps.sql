-- A release that feeds another step, or stands beside one.

--# A parameter picks the outer row of a running total
--= refused grain
-- @param day date
SELECT (SELECT sum(salary) FROM emp WHERE hired <= c.day) FROM calendar c WHERE c.day = :day

--# Complement: through arithmetic
--= whole: 390336|378252
SELECT sum(salary * 12), sum(CASE WHEN id <> 7 THEN salary END * 12) AS part FROM emp

--# A figure for each entity, over another table's entities
--= whole: 5|18.0000000000000000
WITH r AS (SELECT e.id, sum(total) t FROM emp e JOIN orders o ON o.customer_id = e.id GROUP BY 1)
SELECT count(*), avg(t) FROM r

--# A total beside a histogram
--= withheld group: none + 200
WITH c AS (SELECT customer_id, count(*) n, sum(total) t FROM orders GROUP BY 1)
SELECT n, sum(t), (SELECT sum(t) FROM c) AS total FROM c GROUP BY n

--# A total beside bands from VALUES
--= withheld group: low|31496|32528
WITH j AS (SELECT label, salary FROM emp JOIN (VALUES ('low', 0, 1032), ('high', 1032, 9999)) b(label, lo, hi) ON salary >= lo AND salary < hi)
SELECT label, sum(salary), (SELECT sum(salary) FROM j) AS total FROM j GROUP BY label

--# Three releases lined up
--= withheld group
WITH a AS (SELECT dept k, count(*) x FROM emp GROUP BY 1), b AS (SELECT address k, count(*) y FROM orders GROUP BY 1),
c AS (SELECT tag k, count(*) z FROM tags GROUP BY 1) SELECT * FROM a FULL JOIN b USING (k) FULL JOIN c USING (k)

--# Two releases lined up keep their keys
--= withheld group: eng; mall; ops; shop
WITH a AS (SELECT dept k FROM emp GROUP BY 1), b AS (SELECT address k FROM orders GROUP BY 1)
SELECT k FROM a FULL JOIN b USING (k) ORDER BY 1

--# A withheld figure picks public rows beside private ones
--= refused row-value
SELECT d.name, count(*) FROM depts d CROSS JOIN emp WHERE d.floor * 1000 < (SELECT avg(salary) FROM emp WHERE dept = 'legal') GROUP BY 1

--# A withheld group picks public rows that no private one matches
--= refused row-value
SELECT d.name, count(o.total) FROM depts d JOIN (SELECT dept FROM emp WHERE id = 7 GROUP BY 1) x ON x.dept = d.name
LEFT JOIN orders o ON false GROUP BY 1

--# A parameter picks among released sums
--= {"d": "eng"} whole: 20210
-- @param d text
WITH g AS (SELECT lower(dept) AS k, sum(salary) s FROM emp WHERE id <= 30 GROUP BY 1) SELECT sum(s) FROM g WHERE k = :d

--# A parameter probes the keys of small groups
--= refused differencing
-- @param e text
-- @param x integer
WITH people AS (SELECT DISTINCT dept, email, salary FROM emp)
SELECT dept, avg(salary) FROM emp WHERE dept IN (SELECT dept FROM people WHERE email = :e AND salary > :x) GROUP BY 1

--# A parameter probes the keys of small groups, in HAVING
--= refused differencing
-- @param x integer
WITH s AS (SELECT dept FROM emp GROUP BY dept, salary HAVING salary > :x) SELECT dept, count(*) FROM emp JOIN s USING (dept) GROUP BY 1

--# Withheld keys in a union with private rows leave no row
--= withheld group: eu|16; us|16
SELECT k, count(*) FROM (SELECT DISTINCT email k FROM emp UNION ALL SELECT region FROM emp) t GROUP BY 1 ORDER BY 1

--# An unpivot blanks only the thin figure
--= withheld figure: eng|b|null; eng|s|20210; ops|b|100; ops|s|10255
SELECT dept, k, x FROM (SELECT dept, sum(salary) s, sum(bonus) b FROM emp WHERE id <= 30 GROUP BY 1) g,
LATERAL (VALUES ('s', s), ('b', b)) v(k, x) ORDER BY 1, 2

--# A calendar of whole months
--= {"since": "2025-01-01"} whole: 2025-01-01|150; 2025-02-01|50; 2025-03-01|null
--= {"since": "2025-01-02"} invalid: 2025-02-01
-- @param since date
SELECT m::date, sum(total) FROM generate_series(:since, '2025-03-01', interval '1 month') m
LEFT JOIN orders ON placed_at >= m AND placed_at < m + interval '1 month' GROUP BY 1 ORDER BY 1

--# A calendar of days
--= refused grain
-- @param since date
SELECT m::date, sum(total) FROM generate_series(:since, '2025-03-01', interval '1 day') m LEFT JOIN orders ON placed_at < m GROUP BY 1

--# A calendar that picks entities
--= {"since": "2025-01-01"} whole: 88559
-- @param since date
SELECT sum(salary) FROM emp e CROSS JOIN generate_series(:since, '2025-03-01', interval '1 month') m
LEFT JOIN orders o ON date_trunc('month', placed_at) = m AND o.customer_id = e.id WHERE o.total IS NULL

--# A test of a broadcast value, as a key
--= refused row-value
SELECT f = 'name1', count(*) FROM (SELECT first_value(name) OVER (PARTITION BY dept ORDER BY id) f FROM emp) t GROUP BY 1

--# A test of a selector, as a key
--= refused row-value
SELECT (SELECT max(salary) FROM emp WHERE dept = e.dept) > 1025, count(*) FROM emp e GROUP BY 1

--# A test of a row against its group, as a key
--= whole: false|16; true|16
SELECT salary - mean > 0, count(*) FROM (SELECT salary, avg(salary) OVER (PARTITION BY region) mean FROM emp) t GROUP BY 1 ORDER BY 1

--# A test of an entity's own sum, as a key
--= whole: true|5; null|27
SELECT (SELECT sum(total) FROM orders WHERE customer_id = e.id) > 0, count(*) FROM emp e GROUP BY 1 ORDER BY 1

--# A public value that differs within its group
--= withheld figure: eu|null; us|null
SELECT region, max(s) FROM emp JOIN (SELECT dept, sum(salary) s FROM emp WHERE id <= 30 GROUP BY 1) g USING (dept) GROUP BY 1 ORDER BY 1

--# An average time of day
--= whole: PT0S
SELECT avg(placed_at::time) FROM orders

--# An average of times
--= whole: PT8H16M30S
SELECT avg(time '08:00' + id * interval '1 minute') FROM emp
