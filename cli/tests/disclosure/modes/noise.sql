-- Approximate figures: their bounds, their margins, and what they cannot be.

--# A sum for each group
--= withheld group: eng|60|60000±6000; ops|40|20000±6000 + 6|5100±6000
SELECT dept, count(*), sum(salary) FROM emp GROUP BY 1 ORDER BY 1

--# An average's margin shrinks with its count
--= withheld group: eng|1000±100; ops|500±150 + 850±1000
SELECT dept, avg(salary) FROM emp GROUP BY 1 ORDER BY 1

--# An average over an exact count needs only k
--= withheld group: five|1000±1200; rest|?±62
SELECT team, avg(salary) FROM emp GROUP BY 1 ORDER BY 1

--# An average of too few values is blank
--= withheld figure: eng|50±?; ops|null
SELECT dept, avg(bonus) FROM emp WHERE dept IN ('eng', 'ops') GROUP BY 1 ORDER BY 1

--# An average of no values looks the same
--= withheld figure: eng|50±?; ops|null
SELECT dept, avg(bonus) FROM emp WHERE dept IN ('eng', 'ops') AND id <> 61 GROUP BY 1 ORDER BY 1

--# A sum of one value is not blank
--= whole: 70±300
SELECT sum(bonus) FROM emp WHERE dept = 'ops'

--# A sum of no values is not null
--= whole: 0±300
SELECT sum(bonus) FROM emp WHERE dept = 'ops' AND id <> 61

--# A filtered sum of no rows is not null
--= whole: 0±?
SELECT sum(salary) FILTER (WHERE salary > 5000) FROM emp

--# Clamping: from above
--% tables.emp.bounds.salary = [0, 100]
--= whole alone: 10600±300
SELECT sum(salary) FROM emp

--# Clamping: from below
--% tables.emp.bounds.salary = [5000, 6000]
--= whole alone: 530000±18000
SELECT sum(salary) FROM emp

--# Clamping: NULL stays NULL
--% tables.emp.bounds.bonus = [60, 100]
--= whole alone: 1870±300
SELECT sum(bonus) FROM emp

--# Clamping: a condition sees the true value
--% tables.emp.bounds.salary = [0, 100]
--= whole: 66±5
SELECT count(*) FROM emp WHERE salary > 600

--# Clamping: a key sees the true value
--% tables.emp.bounds.salary = [0, 100]
--= withheld: 500|40±5; 1000|60±5
SELECT salary, count(*) FROM emp GROUP BY 1 ORDER BY 1

--# Bounds: on both sides of zero
--% tables.emp.bounds.salary = [-1000, 2000]
--= whole: 85100±9000
SELECT sum(salary) FROM emp

--# Bounds: of a product
--= whole: 1021200±72000
SELECT sum(salary * 12) FROM emp

--# Bounds: of a sum of columns
--= whole: 86670±6300
SELECT sum(salary + coalesce(bonus, 0)) FROM emp

--# Bounds: of a negation
--= whole: -85100±6000
SELECT sum(-salary) FROM emp

--# Bounds: of a CASE
--= whole: 310±30
SELECT sum(CASE WHEN sick THEN 10 ELSE 0 END) FROM emp

--# Bounds: of a truth as a number
--= whole: ?±?
SELECT avg(sick::int) FROM emp

--# Bounds: missing
--% tables.emp.bounds.salary = "unset"
--= refused approximate: salary
--= refused approximate: bounds
SELECT sum(salary) FROM emp

--# Bounds: missing for an exact column under a confidential condition
--= refused approximate: manager_id
SELECT sum(manager_id) FROM emp WHERE sick

--# Bounds: from least and greatest
--% tables.emp.bounds.salary = "unset"
--= whole: 59600±1800
SELECT sum(least(greatest(salary, 0), 600)) FROM emp

--# Bounds: only one from least
--% tables.emp.bounds.salary = "unset"
--= refused approximate
SELECT sum(least(salary, 600)) FROM emp

--# Bounds: none for a quotient whose divisor may be zero
--= refused approximate
SELECT sum(bonus / salary) FROM emp

--# Bounds: none from a parameter
--= refused differencing
-- @param most integer
SELECT sum(least(salary, :most)) FROM emp

--# A total for each entity needs literal bounds
--= refused approximate
SELECT avg(total) FROM (SELECT sum(cost) AS total FROM visits GROUP BY patient_id) each

--# A total for each entity is one row, and sees true values
--= whole: 1070±300
SELECT sum(least(greatest(total, 0), 100)) FROM (SELECT sum(cost) AS total FROM visits GROUP BY patient_id) each

--# rows_per_entity: a count
--= whole alone: 114±6
--% tables.visits.rows_per_entity = 1
--= whole alone: 73±5
--% tables.visits.rows_per_entity = 200
--= whole: 312±600
SELECT count(*) FROM visits

--# rows_per_entity: a sum
--= whole alone: 990±60
SELECT sum(cost) FROM visits

--# rows_per_entity: an average
--= whole alone: 5.3125±?
SELECT avg(cost) FROM visits WHERE ward = 'b'

--# rows_per_entity: missing
--% tables.visits.rows_per_entity = "unset"
--= refused approximate: rows_per_entity
SELECT count(*) FROM visits

--# rows_per_entity: the largest of several tables'
--= whole: 80000±12000
SELECT sum(salary) FROM emp e JOIN visits v ON v.patient_id = e.id WHERE ward = 'a'

--# rows_per_entity: a join that repeats a unique entity's row is scaled down
--= whole alone: 85100±6000
SELECT sum(salary) FROM emp JOIN depts d ON d.floor = 1

--# rows_per_entity: a union that repeats a unique entity's row is scaled down
--= whole alone: 85100±6000
SELECT sum(salary) FROM (SELECT id, salary FROM emp UNION ALL SELECT id, salary FROM emp) twice

--# DISTINCT: of the entity
--= whole: 73±5
SELECT count(DISTINCT patient_id) FROM visits

--# DISTINCT: of anything else
--= refused approximate
SELECT count(DISTINCT salary) FROM emp

--# Margin: two figures over one column
--= whole: 85100±8500|?±81
SELECT sum(salary), avg(salary) FROM emp

--# Margin: two figures over different columns
--= whole: 85100±6000|1570±300
SELECT sum(salary), sum(bonus) AS bonus FROM emp

--# Margin: two subqueries over one column
--= whole: 85100±8500|60000±8500
SELECT (SELECT sum(salary) FROM emp) AS everyone, (SELECT sum(salary) FROM emp WHERE dept = 'eng') AS eng

--# Margin: two branches over one column
--= whole: all|85100±8500; eng|60000±8500
SELECT 'all' AS who, sum(salary) FROM emp UNION ALL SELECT 'eng', sum(salary) FROM emp WHERE dept = 'eng' ORDER BY 1

--# Margin: two grouping sets
--= whole: north|?±8500; south|?±8500; null|85100±8500
SELECT site, sum(salary) FROM emp GROUP BY ROLLUP (site) ORDER BY 1

--# Margin: an entity in several groups
--= withheld: 2025-01-06|40±9; 2025-02-03|40±9
SELECT day, count(*) FROM visits WHERE ward = 'a' GROUP BY 1 ORDER BY 1

--# Margin: only the reported groups count
--= withheld alone: a|800±85; b|170±85
SELECT ward, sum(cost) FROM visits GROUP BY 1 ORDER BY 1

--# Margin: kept by rounding and by a cast
--= whole: ?±?
SELECT round(avg(salary), -1)::int FROM emp

--# Margin: none for a value computed from figures
--= whole: 106|~|~
SELECT count(*), sum(salary) / count(*) AS each, sum(bonus) > 0 AS any_bonus FROM emp

--# Margin: none for a share
--= whole: north|~; south|~
SELECT site, 1.0 * sum(salary) / sum(sum(salary)) OVER () AS share FROM emp GROUP BY 1 ORDER BY 1

--# Presence: a few look like none
--= {"dept": "legal"} withheld: none
--= {"dept": "nowhere"} withheld: none
--= {"dept": "eng"} withheld: eng|30±5
-- @param dept text
SELECT dept, count(*) FROM emp WHERE dept = :dept AND bonus IS NULL GROUP BY 1

--# Presence: a lone total of a few looks like one of none
--= {"ward": "c"} withheld: none
--= {"ward": "nowhere"} withheld: none
-- @param ward text
SELECT count(*) FROM visits WHERE ward = :ward

--# Presence: with keys the flag is always set
--% tables.emp.exact = false
--= withheld: north|53±5; south|53±5
SELECT site, count(*) FROM emp GROUP BY 1 ORDER BY 1

--# Presence: keys alone
--= withheld: a; b
SELECT DISTINCT ward FROM visits ORDER BY 1

--# Presence: nothing is combined
--% tables.emp.exact = false
--= withheld: eng|60±5; ops|40±5
SELECT dept, count(*) FROM emp GROUP BY 1 ORDER BY 1

--# Presence: a zero-filled group is blank
--% tables.emp.exact = false
--= withheld: eng|60±5; hr|null; legal|null; ops|40±5; vacant|null
SELECT name, coalesce(n, 0) FROM depts LEFT JOIN (SELECT dept, count(*) AS n FROM emp GROUP BY 1) g ON dept = name ORDER BY 1

--# Presence: a zero-filled group that is joined before grouping
--% tables.emp.exact = false
--= withheld: eng|60±5; hr|null; legal|null; ops|40±5; vacant|null
SELECT name, count(e.id) FROM depts LEFT JOIN emp e ON dept = name GROUP BY 1 ORDER BY 1

--# Presence: no list of the empty groups
--% tables.emp.exact = false
--= withheld: none
SELECT name FROM depts WHERE name NOT IN (SELECT dept FROM emp GROUP BY 1)

--# Presence: no list of the empty groups, by NOT EXISTS
--= refused approximate
SELECT name FROM depts WHERE NOT EXISTS (SELECT FROM emp WHERE dept = name AND sick)

--# Presence: HAVING on a count sees the noisy one
--= withheld: eng
SELECT dept FROM emp WHERE sick GROUP BY 1 HAVING count(*) >= 1

--# Presence: a zero-filled calendar
--= withheld alone: 2024-12-01|null; 2025-01-01|74±9; 2025-02-01|40±9
SELECT m::date, count(patient_id) FROM generate_series(date '2024-12-01', date '2025-02-01', interval '1 month') m
LEFT JOIN visits ON date_trunc('month', day) = m GROUP BY 1 ORDER BY 1

--# Later steps: a row that is repeated keeps its draw
--= whole alone: ~
SELECT count(DISTINCT pay) FROM (SELECT sum(salary) AS pay FROM emp) total, generate_series(1, 50) HAVING count(DISTINCT pay) = 1

--# Later steps: HAVING and ORDER BY
--= {"least": 40000} withheld group: eng
--= {"least": 10000} withheld group: ops; eng
-- @param least integer
SELECT dept FROM emp GROUP BY 1 HAVING sum(salary) > :least ORDER BY sum(salary)

--# Later steps: one figure has one draw
--= whole: 85100±?
WITH total AS (SELECT sum(salary) AS pay FROM emp) SELECT a.pay FROM total a JOIN total b ON a.pay = b.pay

--# Later steps: a noisy divisor of zero
--= whole alone: null
SELECT 1 / (0 * count(*)) FROM emp WHERE sick

--# An aggregate that only filters is a release, so no margin covers the rows that it picks
--= whole: ~
SELECT count(*) FROM emp WHERE salary > (SELECT avg(salary) - 150 FROM emp)

--# An aggregate that only filters needs bounds
--% tables.emp.bounds.salary = "unset"
--= refused approximate: bounds
SELECT count(*) FROM emp WHERE salary > (SELECT avg(salary) FROM emp)

--# An extreme that only filters
--= refused row-value
--% tables.emp.exact = true
--= whole: 60
SELECT count(*) FROM emp WHERE salary = (SELECT max(salary) FROM emp)

--# A correlated aggregate
--= refused approximate
SELECT count(*) FROM emp e WHERE salary >= (SELECT avg(salary) FROM emp WHERE dept = e.dept)

--# A window across entities
--= refused approximate
SELECT count(*) FROM (SELECT salary, avg(salary) OVER () AS mean FROM emp) e WHERE salary > mean

--# A rank across entities
--= refused approximate
--% tables.emp.exact = true
--= whole: 10000
SELECT sum(salary) FROM (SELECT salary, row_number() OVER (ORDER BY salary DESC) AS n FROM emp) e WHERE n <= 10

--# A LIMIT across entities
--= refused approximate
SELECT sum(salary) FROM (SELECT salary FROM emp ORDER BY salary DESC LIMIT 20) best

--# DISTINCT ON across entities
--= refused approximate
SELECT sum(salary) FROM (SELECT DISTINCT ON (hired) salary FROM emp ORDER BY hired, salary) e

--# Confidential columns of two entities
--= refused approximate
SELECT count(*) FROM emp e JOIN emp m ON m.id = e.manager_id WHERE e.salary >= m.salary

--# A join that repeats a row by a range
--= refused approximate
SELECT c.day, count(*) FROM calendar c JOIN emp ON c.day BETWEEN hired AND left_on WHERE sick GROUP BY 1

--# A join that repeats a row by a series
--= refused approximate
SELECT n, sum(salary) FROM emp, generate_series(1, 50) n GROUP BY 1

--# A join that repeats a row by an array
--= refused approximate
SELECT skill, sum(salary) FROM emp, unnest(skills) skill GROUP BY 1

--# A join that repeats a row by an argument's array
--= refused approximate
-- @param depts text[]
SELECT place, sum(salary) FROM emp JOIN unnest(:depts) WITH ORDINALITY chosen (name, place) ON name = dept GROUP BY 1

--# A repeated element of an argument adds nothing
--= {"depts": ["eng", "eng", "eng"]} whole alone: 60000±6000
-- @param depts text[]
SELECT sum(salary) FROM emp JOIN unnest(:depts) chosen ON chosen = dept

--# A join to a unique public key repeats nothing
--= whole: 1|80000±6000; 2|5100±6000
SELECT floor, sum(salary) FROM emp JOIN depts ON name = dept GROUP BY 1 ORDER BY 1

--# Other aggregates: a deviation
--= refused approximate
SELECT stddev(salary) FROM emp

--# Other aggregates: a truth
--= refused approximate
SELECT bool_or(sick) FROM emp

--# Other aggregates: an average that is no number
--= refused approximate
SELECT avg(age(left_on, hired)) FROM emp WHERE sick

--# Other aggregates: an extreme
--= refused row-value
SELECT max(salary) FROM emp

--# Other aggregates: an extreme, with its waiver
--= whole: 1000
-- @allow row_values: A reason.
SELECT max(salary) FROM emp

--# Other aggregates: the first day of a table that is not exact
--= refused row-value
SELECT min(day) FROM visits

--# Other aggregates: the first day, under a confidential condition
--= refused row-value
SELECT min(hired) FROM emp WHERE sick

--# A parameter still meets no confidential column
--= refused differencing
-- @param least integer
SELECT count(*) FROM emp WHERE salary > :least

--# Other entities: a sum of their values needs many of them
--% tables.emp.exact = ["dept", "manager_id", "salary"]
--= withheld figure: 31±?|null
SELECT count(*) FILTER (WHERE e.sick), sum(m.salary) FILTER (WHERE e.sick) FROM emp e JOIN emp m ON m.id = e.manager_id

--# Other entities: five of them are too few where presence is approximate
--= withheld group: none
SELECT count(*) FROM emp e JOIN emp m ON m.id = e.manager_id WHERE e.salary > 0

--# Margin: none where a noisy order picks a subquery's row
--= whole: ~
WITH g AS (SELECT dept, avg(salary) AS pay FROM emp WHERE id <= 100 GROUP BY 1) SELECT (SELECT pay FROM g ORDER BY pay DESC LIMIT 1)

--# A total over a grouping set that has the entity as a key
--= withheld: null|73±?
SELECT patient_id, count(DISTINCT patient_id) FROM visits GROUP BY ROLLUP (1)
