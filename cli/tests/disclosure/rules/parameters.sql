-- A parameter meets dimensions anywhere, and no other private column. Exact figures may be subtracted.

--# Parameter picks a row
--= refused differencing
-- @param id integer
SELECT sum(salary) FROM emp WHERE id = :id

--# Parameter picks a row: to leave it out
--= refused differencing
-- @param n text
SELECT sum(salary) FROM emp WHERE name <> :n

--# Parameter picks a row: under OR
--= {"d": "eng"} whole: 21242
--= {"d": "legal"} withheld group: none
-- @param d text
SELECT sum(salary) FROM emp WHERE dept = :d OR salary > 1031

--# Parameter picks a row: an inner limit
--= refused differencing
-- @param n integer
SELECT sum(salary) FROM (SELECT salary FROM emp ORDER BY id LIMIT :n) x

--# Parameter picks a row: through a step
--= refused differencing
-- @param x integer
WITH p AS (SELECT :x AS x) SELECT count(*) FROM emp, p WHERE salary > p.x

--# Parameter picks a row: through a series
--= refused differencing
-- @param x integer
SELECT sum(salary) FROM emp JOIN generate_series(1, :x) g ON g = id

--# Parameter picks a row: through public rows
--= refused differencing
-- @param x integer
SELECT sum(salary) FROM emp WHERE id > (SELECT count(*) FROM depts WHERE floor < :x)

--# Parameter picks a row: beside a dimension
--= refused differencing
-- @param x text
SELECT sum(salary) FROM emp WHERE dept || name > :x

--# Parameter picks a row: as a key
--= refused differencing
-- @param x integer
SELECT salary > :x AS above, sum(salary) FROM emp GROUP BY 1

--# Parameter inside an aggregate: FILTER
--= refused differencing
-- @param id integer
SELECT count(*) FILTER (WHERE id = :id) FROM emp

--# Parameter inside an aggregate: a spike
--= refused differencing
-- @param x integer
SELECT sum(1 / (abs(salary - :x) + 1e-6)) FROM emp

--# Parameter inside an aggregate: on a dimension
--= {"d": "eng"} whole: 12318
--= {"d": "ops"} whole: 22273
-- @param d text
SELECT sum(CASE WHEN dept <> :d THEN salary END) FROM emp

--# Parameter before a step: DISTINCT ON
--= {"since": "2025-01-01"} whole: 60
--= {"since": "2025-01-02"} invalid: 2025-02-01
-- @param since date
SELECT sum(total) FROM (SELECT DISTINCT ON (customer_id) total FROM orders WHERE placed_at >= :since ORDER BY customer_id, placed_at) x

--# Parameter before a step: EXISTS
--= {"since": "2025-02-01"} whole: 5015
--= {"since": "2025-01-15"} invalid: 2025-02-01
-- @param since date
SELECT sum(salary) FROM emp e WHERE EXISTS (SELECT FROM orders WHERE customer_id = e.id AND placed_at >= :since)

--# Parameter before a step: an outer join
--= {"since": "2025-02-01"} whole: 32528
-- @param since date
SELECT sum(salary) FROM emp e LEFT JOIN orders o ON o.customer_id = e.id AND o.placed_at >= :since

--# Parameter before a step: a grouping by entity
--= {"since": "2025-02-01"} whole: 10.0000000000000000
-- @param since date
SELECT avg(most) FROM (SELECT max(total) most FROM orders WHERE placed_at >= :since GROUP BY customer_id) x

--# Parameter before a step: a rank
--= {"d": "eng"} whole: 10255
-- @param d text
SELECT sum(salary) FROM (SELECT salary, rank() OVER (ORDER BY id) r FROM emp WHERE dept <> :d) x WHERE r <= 10

--# Array differencing
--= {"d": ["eng", "legal"]} whole: 22|22273
--= {"d": ["eng"]} whole: 20|20210
--= {"d": ["eng", "ops"]} whole: 30|30465
--= {"d": []} whole: 0|null
-- @param d text[]
SELECT count(*), sum(salary) FROM emp WHERE dept = ANY(:d)

--# Array differencing: by leaving out
--= {"d": "ops"} whole: 22273
--= {"d": "legal"} whole: 30465
-- @param d text
SELECT sum(salary) FROM emp WHERE dept <> :d

--# Array differencing: by an optional filter
--= whole: 32528
--= {"d": "eng"} whole: 20210
-- @param d text optional
SELECT sum(salary) FROM emp WHERE :d IS NULL OR dept = :d

--# Array differencing: a sparse cell
--= {"d": ["eng", "ops"]} whole: 107
--= {"d": ["ops"]} whole: 100
-- @param d text[]
SELECT sum(commission) FROM emp WHERE dept = ANY(:d)

--# Array differencing: a key adds no cells
--= {"d": ["eng", "legal"]} withheld group: eng|20210
-- @param d text[]
SELECT dept, sum(salary) FROM emp WHERE dept = ANY(:d) GROUP BY 1

--# Array differencing: a unique public key adds the filtered column
--= {"f": [1]} whole: 30465
--= {"f": [1, 2]} whole: 32528
-- @param f integer[]
SELECT sum(salary) FROM emp JOIN depts d ON d.name = dept WHERE floor = ANY(:f)

--# Array differencing: any other join adds its private columns
--= {"c": "Cairo"} whole: 22273
--= {"c": "Giza"} whole: 30465
-- @param c text
SELECT sum(salary) FROM emp JOIN sites USING (dept) WHERE city = :c

--# Range differencing
--= {"day": "2025-02-02"} invalid: 2025-03-01
--= {"day": "2025-03-01"} whole: 31|31508
--= {"day": "2025-04-01"} whole: 32|32528
-- @param day date
SELECT count(*), sum(salary) FROM emp WHERE hired < :day

--# Range differencing: a last day
--= {"day": "2025-02-01"} invalid: 2025-02-28
--= {"day": "2025-02-28"} whole: 31508
-- @param day date
SELECT sum(salary) FROM emp WHERE hired <= :day

--# Range differencing: a moment
--= {"at": "2025-02-01T00:00:01Z"} invalid: 2025-02-01
--= {"at": "2025-02-01T00:00:00Z"} whole: 50
-- @param at timestamptz
SELECT sum(total) FROM orders WHERE placed_at >= :at

--# Range differencing: a day added
--= refused grain
-- @param day date
SELECT sum(salary) FROM emp WHERE hired < :day + 3

--# Range differencing: a finer part
--= refused grain
-- @param n integer
SELECT sum(salary) FROM emp WHERE extract(day FROM hired) < :n

--# Range differencing: cells of two dimensions
--= {"day": "2025-03-01", "r": "us"} whole
--= {"day": "2025-04-01", "r": "us"} whole
--= {"day": "2025-04-01", "r": "eu"} whole: 16272
-- @param day date
-- @param r text
SELECT sum(salary) FROM emp WHERE hired < :day AND region = :r

--# Threshold oracle
--= {"t": 2062} withheld group: eng; ops
--= {"t": 2063} withheld group: eng; ops
--= {"t": 99999} withheld group: none
-- @param t integer
SELECT dept FROM emp GROUP BY 1 HAVING sum(salary) > :t ORDER BY 1

--# Threshold oracle: on a blank
--= {"t": 6} withheld figure: ops
--= {"t": 7} withheld figure: ops
-- @param t integer
SELECT dept FROM emp WHERE id <= 30 GROUP BY 1 HAVING sum(bonus) > :t

--# Threshold oracle: on a count
--= {"t": 1} withheld group: eng; ops
--= {"t": 2} withheld group: eng; ops
-- @param t integer
SELECT dept FROM emp GROUP BY 1 HAVING count(*) > :t ORDER BY 1

--# Threshold oracle: an outer key
--= {"p": "31@%"} withheld group: none
--= {"p": "nobody%"} withheld group: none
-- @param p text
SELECT * FROM (SELECT email AS key, count(*) FROM emp GROUP BY 1) g WHERE key LIKE :p

--# Threshold oracle: a key in HAVING
--= {"p": "31@%"} withheld group: none
--= {"p": "nobody%"} withheld group: none
-- @param p text
SELECT email FROM emp GROUP BY 1 HAVING email LIKE :p

--# Threshold oracle: EXISTS
--= {"t": 2063} withheld group: null
--= {"t": 2064} withheld group: null
-- @param t integer
SELECT EXISTS (SELECT FROM emp GROUP BY dept HAVING sum(salary) = :t)
