-- The policy decides which figures are exact, and there is no default.

--# An undecided table
--% tables.sales.exact = "unset"
--= refused undecided: sales
SELECT count(*) FROM sales

--# An undecided table: one error lists them all
--% tables.sales.exact = "unset"
--% tables.readings.exact = "unset"
--= refused undecided: sales
--= refused undecided: readings
SELECT (SELECT count(*) FROM sales) AS sales, (SELECT count(*) FROM readings) AS readings

--# An undecided table that is not read
--% tables.sales.exact = "unset"
--= whole: 106
SELECT count(*) FROM emp

--# An undecided table that only filters
--% tables.sales.exact = "unset"
--= refused undecided
SELECT count(*) FROM emp WHERE id IN (SELECT customer_id FROM sales)

--# A weight table
--% tables.ledger.exact = "unset"
--= refused undecided
--% tables.ledger.exact = false
--= refused policy
--% tables.ledger.exact = ["label"]
--= refused policy
SELECT sum(revenue) FROM ledger

--# differencing in a file decides an undecided table
--% tables.sales.exact = "unset"
--= whole: 3500
-- @allow differencing: A reason.
SELECT sum(amount) FROM sales

--# differencing in the policy decides an undecided table
--% tables.sales.exact = "unset"
--% allow.differencing = "A reason."
--= whole: 3500
SELECT sum(amount) FROM sales

--# differencing does not override a table's choice
--= whole: 85100±6000
--% tables.emp.exact = false
--= whole: 85100±6000
-- @allow differencing: A reason.
SELECT sum(salary) FROM emp

--# Each choice, for a count
--= whole: 106
--% tables.emp.exact = []
--= whole: 106
--% tables.emp.exact = true
--= whole: 106
--% tables.emp.exact = false
--= whole: 106±5
SELECT count(*) FROM emp

--# Each choice, for a sum
--= whole: 85100±6000
--% tables.emp.exact = ["salary"]
--= whole: 85100
--% tables.emp.exact = true
--= whole: 85100
SELECT sum(salary) FROM emp

--# An exact figure beside an approximate one
--= whole: 106|85100±6000
SELECT count(*), sum(salary) FROM emp

--# The entity needs no listing
--% tables.emp.exact = []
--= whole: 50|50
SELECT count(DISTINCT id), count(id) AS again FROM emp WHERE id <= 50

--# A confidential column in WHERE
--= whole: 31±5
SELECT count(*) FROM emp WHERE sick

--# A confidential column in FILTER
--= whole: 106|31±5
SELECT count(*), count(*) FILTER (WHERE sick) AS sick FROM emp

--# A confidential column that is counted
--= whole: 31±5
SELECT count(bonus) FROM emp

--# A confidential column as a key
--= withheld: false|75±5; true|31±5
SELECT sick, count(*) FROM emp GROUP BY 1 ORDER BY 1

--# A confidential column in a join
--= whole: 31±5
SELECT count(*) FROM emp JOIN depts d ON d.name = dept AND sick

--# A confidential column in an outer join
--= whole: 31±5
SELECT count(d.name) FROM emp LEFT JOIN depts d ON d.name = dept AND sick

--# A confidential column in an inner step
--= whole: 31±5
WITH away AS (SELECT id FROM emp WHERE sick) SELECT count(*) FROM away

--# A confidential column in EXISTS
--= whole: 31±5
SELECT count(*) FROM emp e WHERE EXISTS (SELECT FROM emp same WHERE same.id = e.id AND same.sick)

--# A confidential column in EXCEPT
--= whole: 75±5
SELECT count(*) FROM (SELECT id FROM emp EXCEPT SELECT id FROM emp WHERE sick) well

--# A confidential column in one branch of a union
--= whole alone: 106±5
SELECT count(*) FROM (SELECT id FROM emp UNION ALL SELECT id FROM emp WHERE sick) both_lists

--# A confidential column in a branch that is not taken
--= {"of": "heads"} whole: 106±?
-- @param of text in ('heads', 'pay')
SELECT sum(CASE :of WHEN 'heads' THEN 1 ELSE salary END) FROM emp

--# A confidential column in the order of DISTINCT ON
--% tables.visits.exact = ["ward", "day"]
--= whole: 40±?
SELECT count(*) FROM (SELECT DISTINCT ON (patient_id) ward FROM visits ORDER BY patient_id, cost) cheapest WHERE ward = 'a'

--# A confidential column in the order of a window
--% tables.visits.exact = ["ward", "day"]
--= whole: 40±?
SELECT count(*) FROM (SELECT ward, row_number() OVER (PARTITION BY patient_id ORDER BY cost) AS n FROM visits) v WHERE n = 1 AND ward = 'a'

--# A confidential column in a partition
--% tables.visits.exact = ["ward", "day"]
--= whole: 40±?
SELECT count(*) FROM (SELECT ward, row_number() OVER (PARTITION BY patient_id, cost) AS n FROM visits) v WHERE n = 1 AND ward = 'a'

--# A confidential column that a step selects and nothing reads
--= whole: 106
WITH everything AS (SELECT * FROM emp) SELECT count(*) FROM everything

--# A table that is not exact, in a filter on an exact one
--= whole: 73±?
SELECT count(*) FROM emp e WHERE EXISTS (SELECT FROM visits WHERE patient_id = e.id)

--# An exact table beside one that is not
--= whole: 3500|73±?
SELECT (SELECT sum(amount) FROM sales) AS sales, (SELECT count(DISTINCT patient_id) FROM visits) AS patients
