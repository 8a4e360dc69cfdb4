-- In each table `many` has five entities, and `few` has four in as many rows or more.

--# An arrow to a unique key
--= withheld group: many|10
SELECT label, count(*) FROM items GROUP BY 1

--# An arrow, joined by the query too
--= withheld group: many|10
SELECT i.label, sum(qty) FROM items i JOIN orders o ON o.id = i.order_id GROUP BY 1

--# An arrow, joined by the query on something else
--= withheld group: many|20
SELECT i.label, sum(qty) FROM items i JOIN orders o ON o.id % 10 = i.order_id % 10 GROUP BY 1

--# An arrow that dangles: one entity, and no row is lost
--= withheld group: none
SELECT label, count(*) FROM strays WHERE order_id > 100 GROUP BY 1

--# An arrow that dangles, among others
--= whole: 16
SELECT count(*) FROM strays

--# An arrow to a repeated key repeats no row
--= withheld group: many|10|10
SELECT label, count(*), sum(qty) FROM parcels GROUP BY 1

--# An arrow to a key of several entities counts one
--= withheld group: none
SELECT sum(qty) FROM shared_parcels

--# A chain of arrows
--= withheld group: many|10
SELECT label, count(*) FROM refunds GROUP BY 1

--# An arrow's column is a key
--= refused private-rows
SELECT order_id, sum(qty) FROM items GROUP BY 1

--# An arrow's column, on the way to an aggregate
--= withheld group: many|10
SELECT label, count(*) FROM (SELECT order_id, max(label) AS label FROM items GROUP BY 1) x GROUP BY 1

--# A declared key
--= refused private-rows
SELECT visit, count(*) FROM orders GROUP BY 1

--# A declared key counts its entities, not its values
--= withheld group: many|10
SELECT label, count(*) FROM (SELECT visit, max(label) AS label FROM orders GROUP BY 1) x GROUP BY 1

--# A weight
--= withheld group: many|200
SELECT label, sum(revenue) FROM ledger GROUP BY 1

--# A weight under fan-out
--= withheld group: many|600
SELECT label, sum(revenue) FROM ledger, generate_series(1, 3) GROUP BY 1

--# A weight under a join with itself
--= withheld group: many|4
SELECT a.label, count(*) FROM ledger a JOIN ledger b USING (label) GROUP BY 1

--# A weight under unnest
--= withheld group: many|600
SELECT label, sum(revenue) FROM (SELECT label, revenue, unnest(ARRAY[1, 2, 3]) FROM ledger) x GROUP BY 1

--# A weight under a union with itself
--= withheld group: many|400
SELECT label, sum(revenue) FROM (SELECT * FROM ledger UNION ALL SELECT * FROM ledger) x GROUP BY 1

--# A weight in a view, under fan-out
--= withheld group: many|600
SELECT label, sum(revenue) FROM ledger_view, generate_series(1, 3) GROUP BY 1

--# A weight's rows do not leave
--= refused private-rows
SELECT revenue FROM ledger

--# A view
--= withheld group: many|10
SELECT label, count(*) FROM order_view GROUP BY 1

--# A materialized view
--= withheld group: many|10
SELECT label, count(*) FROM order_copy GROUP BY 1

--# Partitions
--= withheld group: many|10
SELECT label, count(*) FROM parted GROUP BY 1

--# Partitions: a part is not listed
--= refused unknown-table
SELECT count(*) FROM parted_low

--# A glob
--= withheld group: many|10
SELECT label, count(*) FROM log_web GROUP BY 1

--# A glob, denied
--= refused unknown-table
SELECT count(*) FROM log_pii

--# A glob of hidden columns
--= refused hidden-column
SELECT count(secret_token) FROM accounts

--# Another schema
--= withheld group: many|10
SELECT label, count(*) FROM hr.orders GROUP BY 1

--# Another schema, beside its namesake
--= withheld group: many|10
SELECT hr.orders.label, count(*) FROM hr.orders JOIN public.orders ON public.orders.id = hr.orders.id GROUP BY 1

--# The search path
--= whole: 1
SELECT n FROM "Rates"

--# citext: an entity in either case is one
--= withheld group: many|10
SELECT label, count(*) FROM members GROUP BY 1

--# citext: a key and a parameter
--= {"c": "CAIRO"} whole: 20
-- @param c citext
SELECT count(*) FROM members WHERE city = :c AND city LIKE 'c%'

--# An enum keeps its order
--= whole: low|10; high|10
SELECT tier, count(*) FROM members GROUP BY 1 ORDER BY 1

--# An enum as a parameter
--= {"t": "high"} whole: 10
--= {"t": "other"} invalid: low
-- @param t tier
SELECT count(*) FROM members WHERE tier >= :t

--# An enum's array as a parameter
--= {"t": ["low", "high"]} whole: 20
-- @param t tier[]
SELECT count(*) FROM members WHERE tier = ANY(:t)

--# The zone decides the month
--= whole: 2024-04-01T00:00:00+02:00|5
SELECT date_trunc('month', by_month), count(*) FROM moments WHERE n = 1 GROUP BY 1

--# The zone decides the boundary
--= {"at": "2024-04-01T00:00:00Z"} invalid: 2024-04-01
--= {"at": "2024-03-31T22:00:00Z"} whole: 5
-- @param at timestamptz
SELECT sum(n) FROM moments WHERE by_month >= :at AND n = 1

--# The zone decides the cell
--= {"day": "2024-03-01"} whole: 11
-- @param day date
SELECT sum(n) FROM moments WHERE by_month >= :day AND (n = 2 OR id = 1)

--# A grain of days
--= {"at": "2024-01-01T12:00:00"} invalid: 2024-01-02
--= {"at": "2024-01-02T00:00:00"} whole: 15
-- @param at timestamp
SELECT sum(n) FROM moments WHERE by_day >= :at

--# A grain of weeks
--= {"day": "2024-01-07"} invalid: 2024-01-08
--= {"day": "2024-01-08"} whole: 15
-- @param day date
SELECT sum(n) FROM moments WHERE by_week >= :day

--# A grain of weeks takes no months
--= refused grain
-- @param day date
SELECT sum(n) FROM moments WHERE by_week < :day + interval '1 month'

--# A grain of quarters
--= {"day": "2024-02-01"} invalid: 2024-04-01
--= {"day": "2024-01-01"} whole: 15
-- @param day date
SELECT sum(n) FROM moments WHERE by_quarter >= :day AND by_quarter < :day + interval '3 months'

--# A grain of years
--= {"day": "2024-06-30"} invalid: 2024-12-31
--= {"day": "2024-12-31"} whole: 15
-- @param day date
SELECT sum(n) FROM moments WHERE by_year <= :day

--# A waiver in the policy
--= whole: 2
SELECT max(n) FROM moments
