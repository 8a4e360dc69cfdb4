-- Exact figures that are computed across groups, when July and the cogs are withheld.

--# A running total counts the withheld group
--= withheld group: 5|600; 6|1320; 8|2420; 9|3500
SELECT extract(month FROM sold_on) AS month, sum(sum(amount)) OVER (ORDER BY extract(month FROM sold_on)) FROM sales GROUP BY 1 ORDER BY 1

--# A running count, in an outer step
--= withheld group: 5|12; 6|24; 8|38; 9|50
WITH m AS (SELECT extract(month FROM sold_on) AS month, count(*) AS n FROM sales GROUP BY 1)
SELECT month, sum(n) OVER (ORDER BY month ROWS UNBOUNDED PRECEDING) FROM m ORDER BY 1

--# A share of the total
--= withheld group: anvil|56.0; bolt|40.0
SELECT name, round(100.0 * sum(amount) / sum(sum(amount)) OVER (), 1) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 1

--# A rank counts the withheld group
--= withheld group: anvil|3; bolt|2
SELECT name, rank() OVER (ORDER BY sum(amount)) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 1

--# A ROLLUP total needs k entities
--= withheld group: none
SELECT channel, sum(amount) FROM sales WHERE product_id = 3 GROUP BY ROLLUP (1)

--# A ROLLUP total of groups that are all small
--% tables.emp.exact = true
--= withheld group: null|5100
SELECT dept, sum(salary) FROM emp WHERE id > 100 GROUP BY ROLLUP (1)

--# lag blanks only the month after
--= withheld group: 5|null; 6|120; 8|null; 9|120
SELECT extract(month FROM sold_on) AS month, sum(amount) - lag(sum(amount)) OVER (ORDER BY extract(month FROM sold_on)) FROM sales GROUP BY 1 ORDER BY 1

--# lag's default does not stand for the withheld month
--= withheld group: 5|0; 6|600; 8|null; 9|960
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, lag(s, 1, 0::bigint) OVER (ORDER BY month) FROM m ORDER BY 1

--# lag by two
--= withheld group: 5|0; 6|0; 8|720; 9|null
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, coalesce(lag(s, 2) OVER (ORDER BY month), 0) FROM m ORDER BY 1

--# lead blanks only the month before
--= withheld group: 5|720; 6|null; 8|1080; 9|null
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, lead(s) OVER (ORDER BY month) FROM m ORDER BY 1

--# lag does not show a withheld key
--= withheld group: usual|null
SELECT coupon, lag(coupon) OVER (ORDER BY coupon) FROM sales GROUP BY 1

--# lag of a running total
--= withheld group: 5|null; 6|600; 8|null; 9|2420
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(sum(amount)) OVER (ORDER BY extract(month FROM sold_on)) AS s FROM sales GROUP BY 1)
SELECT month, lag(s) OVER (ORDER BY month) FROM m ORDER BY 1

--# A frame without the current row
--= withheld group: 5|null; 6|600; 8|null; 9|960
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, sum(s) OVER (ORDER BY month ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING) FROM m ORDER BY 1

--# A total with FILTER
--= withheld group: 5|null; 6|null; 8|null; 9|null
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, sum(s) FILTER (WHERE month = 7) OVER () FROM m ORDER BY 1

--# A total with CASE
--= withheld group: 5|null; 6|null; 8|null; 9|null
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, sum(CASE WHEN month = 7 THEN s END) OVER () FROM m ORDER BY 1

--# A total of something other than a bare figure
--= withheld group: 5|null; 6|null; 8|null; 9|null
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, sum(s * (month = 7)::int) OVER () FROM m ORDER BY 1

--# A total after a filter on a figure
--= {"most": 700} withheld group: 5|null
-- @param most integer
WITH m AS (SELECT extract(month FROM sold_on) AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT month, sum(s) OVER () FROM m WHERE s < :most

--# The least of the groups, by a window
--= withheld group: usual|null
SELECT coupon, min(sum(amount)) OVER () FROM sales GROUP BY 1

--# The first of the groups, by a window
--= withheld group: usual|null
SELECT coupon, first_value(sum(amount)) OVER (ORDER BY coupon) FROM sales GROUP BY 1

--# An inner LIMIT that would show the withheld group
--= withheld group: none
SELECT * FROM (SELECT coupon, sum(amount) FROM sales GROUP BY 1 ORDER BY 2 LIMIT 1) least

--# IN does not show a withheld key
--= {"coupon": "rare"} withheld group: null
--= {"coupon": "unheard of"} withheld group: null
-- @param coupon text
SELECT :coupon IN (SELECT coupon FROM sales GROUP BY 1)

--# The flag: a filter on a dimension excludes the small group
--= {"since": "2025-08-01"} whole: 2025-08-01|960; 2025-09-01|1080
--= {"since": "2025-07-01"} withheld group: 2025-08-01|960; 2025-09-01|1080
-- @param since date
SELECT * FROM (SELECT date_trunc('month', sold_on)::date AS month, sum(amount) FROM sales GROUP BY 1) m WHERE month >= :since ORDER BY 1

--# The flag: a filter on a public key excludes the small group
--= {"name": "bolt"} whole: bolt|1400
--= {"name": "cog"} withheld group: none
-- @param name text
SELECT name, sum(amount) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 HAVING name = :name

--# The flag: a filter on another key does not move it
--= {"coupon": "usual"} withheld group: usual|3360
--= {"coupon": "rare"} withheld group: none
--= {"coupon": "unheard of"} withheld group: none
-- @param coupon text
SELECT * FROM (SELECT coupon, sum(amount) FROM sales GROUP BY 1) c WHERE coupon = :coupon

--# The flag: the small group ranks below the LIMIT
--= {"top": 2} whole: anvil|1960; bolt|1400
--= {"top": 3} withheld group: anvil|1960; bolt|1400
-- @param top integer
SELECT name, sum(amount) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 2 DESC LIMIT :top

--# The flag: a LIMIT after a filter on a figure does not move it
--= {"least": 100} withheld group: anvil|1960
--= {"least": 200} withheld group: anvil|1960
-- @param least integer
SELECT name, sum(amount) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 HAVING sum(amount) > :least ORDER BY 2 DESC LIMIT 1

--# The flag: a LIMIT by distance from an argument does not move it
--= {"guess": 1960} withheld group: anvil
--= {"guess": 140} withheld group: bolt
-- @param guess integer
SELECT name FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY abs(sum(amount) - :guess) LIMIT 1

--# The flag: a LIMIT by an approximate order does not move it
--= withheld group: eng
SELECT dept FROM emp GROUP BY 1 ORDER BY sum(salary) DESC LIMIT 1

--# Never sold: NOT EXISTS
--= whole: drill
SELECT name FROM products p WHERE NOT EXISTS (SELECT FROM sales WHERE product_id = p.id)

--# Never sold: NOT IN
--= whole: drill
SELECT name FROM products WHERE id NOT IN (SELECT product_id FROM sales)

--# Never sold: an anti-join
--= whole: drill
SELECT name FROM products p LEFT JOIN sales s ON s.product_id = p.id WHERE s.product_id IS NULL

--# Never sold: HAVING
--= whole: drill
SELECT name FROM products p LEFT JOIN sales s ON s.product_id = p.id GROUP BY 1 HAVING count(s.product_id) = 0

--# Never sold: EXCEPT
--= whole: 4
SELECT id FROM products EXCEPT SELECT product_id FROM sales

--# Never sold: a count in a subquery
--= withheld group: drill
SELECT name FROM products p WHERE (SELECT count(*) FROM sales WHERE product_id = p.id) = 0

--# Never sold: in a period
--= {"since": "2025-08-01"} whole: cog; drill
-- @param since date
SELECT name FROM products p WHERE NOT EXISTS (SELECT FROM sales WHERE product_id = p.id AND sold_on >= :since) ORDER BY 1

--# Zero-filled by a public table
--= withheld group: anvil|1960; bolt|1400; drill|0
SELECT name, coalesce(sum(amount), 0) FROM products p LEFT JOIN sales ON product_id = p.id GROUP BY 1 ORDER BY 1

--# Zero-filled by a dimension
--= withheld group: 2025-04-01|0; 2025-05-01|600; 2025-06-01|720; 2025-07-01|null
WITH m AS (SELECT date_trunc('month', sold_on)::date AS month, sum(amount) AS s FROM sales GROUP BY 1)
SELECT g::date, coalesce(s, 0) FROM generate_series(date '2025-04-01', date '2025-07-01', interval '1 month') g LEFT JOIN m ON month = g ORDER BY 1

--# The first and last day of a date dimension
--= whole: 2025-05-01|2025-09-15
SELECT min(sold_on), max(sold_on) FROM sales

--# The first day of a small group
--= withheld group: usual|2025-05-01
SELECT coupon, min(sold_on) FROM sales GROUP BY 1

--# Combined: each column that one group's figures give
--% tables.emp.exact = true
--= withheld group: eng|60|1000|85100; ops|40|500|85100 + 6|850
SELECT dept, count(*), sum(salary) / count(*) AS each, sum(sum(salary)) OVER () AS total FROM emp GROUP BY 1 ORDER BY 1

--# Combined: a distinct count is not added up
--= withheld group: none + 12|50
SELECT customer_id % 4 AS part, count(DISTINCT customer_id) AS customers, count(*) FROM sales GROUP BY 1, amount, coupon

--# Combined: rows of one entity in many groups count once
--= withheld group: none
SELECT sold_on, sum(amount) FROM sales WHERE customer_id <= 4 GROUP BY 1

--# Combined: exactly k entities
--= withheld group: eng|60; ops|40 + 5
SELECT dept, count(*) FROM emp WHERE id <= 105 GROUP BY 1 ORDER BY 1

--# Combined: one entity short
--= withheld group: eng|60; ops|40
SELECT dept, count(*) FROM emp WHERE id <= 104 GROUP BY 1 ORDER BY 1

--# Combined: a figure still needs k
--% tables.emp.exact = true
--= withheld group: eng|60|60000; ops|40|20000 + 6|null
SELECT dept, count(*), sum(salary) FILTER (WHERE id <= 101) FROM emp GROUP BY 1 ORDER BY 1

--# Combined: not where groups overlap
--= withheld group: eng|null|60; ops|null|40; null|north|53; null|south|53
SELECT dept, site, count(*) FROM emp GROUP BY GROUPING SETS (dept, site) ORDER BY 1, 2

--# Combined: not where a range repeats rows
--= withheld group: none
SELECT c.day, count(*) FROM calendar c JOIN emp ON c.day BETWEEN hired AND hired + 2 GROUP BY 1

--# Combined: no column that reads a key
--= withheld group: eng|180|60; ops|120|40 + 6
SELECT dept, count(*) * length(dept) AS scaled, count(*) FROM emp GROUP BY 1 ORDER BY 1

--# Combined: not before a filter on a figure
--= {"least": 0} withheld group: eng|60; ops|40
-- @param least integer
SELECT dept, count(*) FROM emp GROUP BY 1 HAVING count(*) > :least ORDER BY 1

--# small_groups: public keys
--= whole: anvil|1960; bolt|1400; cog|140
-- @allow small_groups: A reason.
SELECT name, sum(amount) FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 1

--# small_groups: dimensions
--= whole: 2025-07-01|web|70; 2025-07-15|shop|70
-- @allow small_groups: A reason.
SELECT sold_on, channel, sum(amount) FROM sales WHERE product_id = 3 GROUP BY 1, 2 ORDER BY 1

--# small_groups: no figure guard
--= whole: 140
-- @allow small_groups: A reason.
SELECT sum(amount) FILTER (WHERE product_id = 3) FROM sales

--# small_groups: no other key
--= refused private-rows
-- @allow small_groups: A reason.
SELECT coupon, sum(amount) FROM sales GROUP BY 1

--# small_groups: no approximate figure
--= refused approximate
-- @allow small_groups: A reason.
SELECT dept, sum(salary) FROM emp GROUP BY 1 ORDER BY 1

--# small_groups: no names from a directory
--% tables.emp.exact = true
--= refused private-rows
-- @allow small_groups: A reason.
SELECT name, sum(salary) FROM emp JOIN staff USING (id) GROUP BY 1

--# small_groups: still no rows
--= refused private-rows
-- @allow small_groups: A reason.
SELECT channel, amount FROM sales

--# small_groups: still no extreme
--= refused row-value
-- @allow small_groups: A reason.
SELECT channel, max(amount) FROM sales GROUP BY 1

--# A withheld key does not vanish among the real NULLs of a union
--= withheld group: null; usual
SELECT coupon FROM sales GROUP BY 1 UNION SELECT NULL ORDER BY 1 NULLS FIRST

--# An inner LIMIT 1 by a figure is blank even if a reported group wins
--= withheld group: usual|null
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1) SELECT coupon, (SELECT s FROM m ORDER BY s DESC LIMIT 1) FROM m

--# Never sold: RIGHT JOIN
--= whole: drill
SELECT name FROM sales s RIGHT JOIN products p ON s.product_id = p.id WHERE s.product_id IS NULL

--# An empty group does not vouch for a total of small ones
--= withheld group: drill|1|null
SELECT name, count(*), sum(count(*)) OVER () FROM products p LEFT JOIN sales ON product_id = p.id WHERE p.id >= 3 GROUP BY 1
