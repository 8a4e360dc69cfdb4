-- A parameter meets a dimension anywhere, and a date needs no grain.

--# A range from any day
--= {"since": "2025-05-02", "until": "2025-06-09"} whole: 660
--= {"since": "2025-07-01", "until": "2025-07-31"} withheld group: none
--% tables.sales.dimensions = ["month(sold_on)"]
--= {"since": "2025-05-02", "until": "2025-06-30"} invalid: 2025-06-01
-- @param since date
-- @param until date
SELECT sum(amount) FROM sales WHERE sold_on BETWEEN :since AND :until

--# A range of so many days
--= {"until": "2025-06-09", "days": 30} whole: 660
--% tables.sales.dimensions = ["month(sold_on)"]
--= refused grain
-- @param until date
-- @param days integer
SELECT sum(amount) FROM sales WHERE sold_on > :until - :days AND sold_on <= :until

--# The year to date, with two customers in its last month
--= {"until": "2025-07-20"} whole: 1460
-- @param until date
SELECT sum(amount) FROM sales WHERE sold_on >= date_trunc('year', :until) AND sold_on <= :until

--# A period beside the one before, by FILTER
--= {"since": "2025-06-01"} whole: 720|600
--= {"since": "2025-08-01"} withheld figure: 960|null
-- @param since date
SELECT sum(amount) FILTER (WHERE sold_on >= :since) AS now, sum(amount) FILTER (WHERE sold_on < :since) AS before
FROM sales WHERE sold_on >= :since - interval '1 month' AND sold_on < :since + interval '1 month'

--# In ON
--= {"channel": "web"} withheld group: drill|0 + 25
-- @param channel text
SELECT name, count(amount) FROM products p LEFT JOIN sales ON product_id = p.id AND channel = :channel GROUP BY 1

--# In NOT EXISTS
--= {"since": "2025-07-01", "until": "2025-08-01"} whole: 10
-- @param since date
-- @param until date
SELECT count(DISTINCT customer_id) FROM sales s
WHERE NOT EXISTS (SELECT FROM sales WHERE customer_id = s.customer_id AND sold_on >= :since AND sold_on < :until)

--# In a key
--= {"day": "2025-07-10"} whole: false|1390; true|2110
-- @param day date
SELECT sold_on >= :day AS after, sum(amount) FROM sales GROUP BY 1 ORDER BY 1

--# On each entity's first day
--= {"since": "2025-05-10"} whole: 6
-- @param since date
SELECT count(*) FROM (SELECT min(sold_on) AS first FROM sales GROUP BY customer_id) each WHERE first >= :since

--# On each entity's total
--= refused differencing
-- @param least integer
SELECT count(*) FROM (SELECT FROM sales GROUP BY customer_id HAVING sum(amount) > :least) each

--# On a joined public column, in FILTER
--= {"name": "bolt"} whole: 1400
--= {"name": "cog"} withheld figure: null
-- @param name text
SELECT sum(amount) FILTER (WHERE name = :name) FROM sales JOIN products p ON p.id = product_id

--# On an exact column that is no dimension
--= refused differencing
-- @param coupon text
SELECT sum(amount) FILTER (WHERE coupon = :coupon) FROM sales

--# Carried to a private column by a dimension
--= refused differencing
-- @param day date
SELECT count(*) FROM (SELECT sold_on - :day AS days, amount FROM sales) s WHERE days > amount

--# Carried to a private column by a public row
--= refused differencing
-- @param day date
SELECT count(*) FROM sales, calendar c WHERE c.day = :day AND amount > c.day - date '2024-01-01'

--# With an approximate figure
--= {"since": "2024-03-02"} whole: 25100±6000
--% tables.emp.exact = false
--= {"since": "2024-03-02"} whole: 25100±6000
-- @param since date
SELECT sum(salary) FILTER (WHERE hired >= :since) FROM emp

--# A chosen breakdown
--= {"by": "channel"} whole: shop|1750; web|1750
--= {"by": "product"} withheld group: anvil|1960; bolt|1400
--= {"by": "coupon"} withheld group: usual|3360
--= {"by": "customer"} invalid: channel
-- @param by text in ('channel', 'product', 'coupon')
SELECT CASE :by WHEN 'channel' THEN channel WHEN 'product' THEN name ELSE coupon END AS label, sum(amount)
FROM sales JOIN products p ON p.id = product_id GROUP BY 1 ORDER BY 1

--# A chosen breakdown, by a searched CASE
--= {"by": "site"} whole: north|?±6000; south|?±6000
-- @param by text in ('dept', 'site')
SELECT CASE WHEN :by = 'dept' THEN dept ELSE site END AS label, sum(salary) FROM emp GROUP BY 1 ORDER BY 1

--# A chosen figure
--= {"of": "revenue"} whole: 3500
--= {"of": "sales"} whole: 50
-- @param of text in ('revenue', 'sales')
SELECT sum(CASE :of WHEN 'revenue' THEN amount ELSE 1 END) FROM sales

--# A choice is not a comparison with a private column
--= refused differencing
-- @param coupon text in ('rare', 'usual')
SELECT sum(CASE :coupon WHEN coupon THEN amount END) FROM sales

--# A chosen grain
--= {"grain": "quarter"} whole: 2025-04-01|1320; 2025-07-01|2180
--= {"grain": "year"} whole: 2025-01-01|3500
-- @param grain text in ('month', 'quarter', 'year')
SELECT date_trunc(:grain, sold_on)::date, sum(amount) FROM sales GROUP BY 1 ORDER BY 1

--# A truncated date, before release
--= {"since": "2025-08-15"} invalid: 2025-08-01
--= {"since": "2025-08-01"} whole: 2040
-- @param since date
SELECT sum(amount) FROM sales WHERE date_trunc('month', sold_on) >= :since

--# A truncated date, for equality
--= {"month": "2025-08-15"} invalid: 2025-08-01
--= {"month": "2025-08-01"} whole: 960
-- @param month date
-- @allow differencing: A reason.
SELECT sum(amount) FROM sales WHERE :month = date_trunc('month', sold_on)::date

--# A truncated date, after release
--= {"since": "2025-08-15"} invalid: 2025-08-01
--= {"since": "2025-09-01"} whole: 2025-09-01|1080
-- @param since date
WITH m AS (SELECT date_trunc('month', sold_on)::date AS month, sum(amount) FROM sales GROUP BY 1) SELECT * FROM m WHERE month >= :since

--# A truncated date, at the end of a range
--= {"first": "2025-08-01", "last": "2025-09-15"} invalid: 2025-09-30
--= {"first": "2025-08-01", "last": "2025-09-30"} whole: 2040
--= {"first": "2025-08-01", "last": "2025-09-01"} whole: 2040
-- @param first date
-- @param last date
SELECT sum(amount) FROM sales WHERE date_trunc('month', sold_on) BETWEEN :first AND :last

--# A truncated date, at a chosen grain
--= {"grain": "quarter", "since": "2025-08-01"} invalid: 2025-07-01
--= {"grain": "month", "since": "2025-08-01"} whole: 2040
-- @param grain text in ('month', 'quarter')
-- @param since date
SELECT sum(amount) FROM sales WHERE date_trunc(:grain, sold_on) >= :since

--# A truncated date against a truncated argument
--= {"since": "2025-08-15"} whole: 2040
-- @param since date
SELECT sum(amount) FROM sales WHERE date_trunc('month', sold_on) >= date_trunc('month', :since)

--# The number of tiles over private rows
--= refused differencing
-- @param n integer
SELECT tile, avg(amount) FROM (SELECT amount, ntile(:n) OVER (ORDER BY amount) AS tile FROM sales) t GROUP BY 1

--# The offset of lag over private rows
--= refused differencing
-- @param n integer
SELECT sum(amount) FROM (SELECT amount, lag(channel, :n) OVER (ORDER BY amount) AS earlier FROM sales) t WHERE earlier IS NULL
