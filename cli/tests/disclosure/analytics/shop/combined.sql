-- Model-written, and longer: several constructs at once, as reports have them.

--# Looker: a symmetric count over a fan-out
--= whole
SELECT c.country, COUNT(DISTINCT c.customer_id) AS customers, COUNT(DISTINCT o.order_id) AS orders,
SUM(i.quantity * i.unit_price) / NULLIF(COUNT(DISTINCT o.order_id), 0) AS aov
FROM customers c LEFT JOIN orders o ON c.customer_id = o.customer_id LEFT JOIN order_items i ON o.order_id = i.order_id GROUP BY 1

--# Pareto classes
--= whole
WITH spend AS (SELECT customer_id, sum(amount) AS total FROM orders GROUP BY 1),
ranked AS (SELECT total, percent_rank() OVER (ORDER BY total DESC) AS p FROM spend)
SELECT CASE WHEN p < 0.2 THEN 'top' ELSE 'rest' END AS class, sum(total) / (SELECT sum(total) FROM spend) AS share FROM ranked GROUP BY 1

--# Each order's share of its customer's spending
--= whole
SELECT channel, round(avg(share), 4) FROM (SELECT channel, amount / sum(amount) OVER (PARTITION BY customer_id) AS share FROM orders) s GROUP BY 1

--# First-touch attribution
--= whole
SELECT first_channel, sum(amount) FROM (SELECT amount, first_value(channel) OVER (PARTITION BY customer_id ORDER BY order_date, order_id) AS first_channel FROM orders) a GROUP BY 1

--# Outliers by z-score
--= whole
WITH stats AS (SELECT avg(amount) AS mu, stddev(amount) AS sigma FROM orders)
SELECT status, count(*) FROM orders, stats WHERE abs(amount - mu) / sigma > 1 GROUP BY status

--# A trimmed mean
--= whole
SELECT avg(amount) FROM orders WHERE amount < (SELECT percentile_cont(0.95) WITHIN GROUP (ORDER BY amount) FROM orders)

--# The top products, and the rest as other
--= whole
WITH best AS (SELECT product_id FROM order_items GROUP BY 1 ORDER BY sum(quantity) DESC, 1 LIMIT 3)
SELECT CASE WHEN i.product_id IN (SELECT product_id FROM best) THEN p.product_name ELSE 'Other' END AS product, sum(quantity)
FROM order_items i JOIN products p USING (product_id) GROUP BY 1

--# Products that never sold
--= whole: Toys
SELECT c.category_name FROM categories c WHERE NOT EXISTS (SELECT 1 FROM products p JOIN order_items i USING (product_id) WHERE p.category_id = c.category_id)

--# A dense grid
--= whole
SELECT m.month, s.status, count(o.order_id) AS n FROM (SELECT DISTINCT date_trunc('month', order_date) AS month FROM orders) m
CROSS JOIN (SELECT DISTINCT status FROM orders) s LEFT JOIN orders o ON date_trunc('month', o.order_date) = m.month AND o.status = s.status GROUP BY 1, 2 ORDER BY 1, 2

--# The basket's make-up as a key
--= whole
SELECT channels, count(*) FROM (SELECT customer_id, string_agg(DISTINCT channel, '+' ORDER BY channel) AS channels FROM orders GROUP BY 1) x GROUP BY 1

--# Data quality
--= whole
select count(*) as total, count(*) - count(discount) as missing, count(*) - count(distinct order_id) as duplicates,
sum(case when amount < 0 then 1 end) as negative, bool_and(order_date <= current_date) as in_the_past from orders

--# dbt test: duplicates
--= whole
select count(*) as failures, count(*) != 0 as should_warn from (
select email as unique_field, count(*) as n_records from customers where email is not null group by email having count(*) > 1) dbt_internal_test

--# tool: revenue for each buyer in a period
--= {"since": "2024-03-01"} whole
-- @param since date
SELECT avg(spent) FROM (SELECT customer_id, sum(amount) AS spent FROM orders WHERE order_date >= :since GROUP BY 1) x

--# tool: a cohort's segment, filtered after the step
--= {"segment": "consumer"} whole
-- @param segment text
WITH firsts AS (SELECT customer_id, min(order_date) AS first_day FROM orders GROUP BY 1)
SELECT date_trunc('year', first_day)::date AS cohort, count(*) FROM firsts JOIN customers USING (customer_id) WHERE segment = :segment GROUP BY 1

--# tool: optional bounds
--= {"since": "2024-03-01"} whole
--= whole
-- @param since date optional
-- @param until date optional
SELECT channel, sum(amount) FROM orders WHERE order_date >= coalesce(:since, '2000-01-01') AND (:until IS NULL OR order_date < :until) GROUP BY 1

--# tool: a month as text
--= {"month": "2024-03"} whole
-- @param month text
SELECT channel, sum(amount) FROM orders WHERE to_char(order_date, 'YYYY-MM') = :month GROUP BY 1

--# tool: a chosen breakdown
--= {"by": "status"} whole
-- @param by text in ('status', 'channel')
-- @allow differencing: Both are dimensions.
SELECT CASE :by WHEN 'status' THEN status ELSE channel END AS label, sum(amount) FROM orders GROUP BY 1

--# tool: a calendar from the arguments
--= {"since": "2024-01-01", "until": "2024-09-01"} whole
-- @param since date
-- @param until date
SELECT m::date AS month, coalesce(sum(o.amount), 0) AS revenue FROM generate_series(:since, :until, interval '1 month') m
LEFT JOIN orders o ON date_trunc('month', o.order_date) = m GROUP BY 1 ORDER BY 1

--# tool: a share of the filtered total
--= {"country": "DE"} whole
-- @param country text
WITH base AS (SELECT o.* FROM orders o JOIN customers c USING (customer_id) WHERE c.country = :country)
SELECT status, round(sum(amount) / (SELECT sum(amount) FROM base), 3) AS share FROM base GROUP BY 1

--# tool: a currency rate
--= {"rate": 0.9} whole
-- @param rate numeric
SELECT channel, round(sum(amount) * :rate, 2) AS converted FROM orders GROUP BY 1
