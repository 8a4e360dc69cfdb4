-- A right guess at a withheld group gets the same answer as a wrong one. The coupon `rare` is
-- withheld, and its sales are 140. Those of `usual` are 3360.

--# A rank by a figure
--= {"guess": 140} withheld group: usual|null
--= {"guess": 141} withheld group: usual|null
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, rank() OVER (ORDER BY s = :guess DESC) FROM m

--# A rank by a figure, from an inner step
--= {"guess": 140} withheld group: usual|null
--= {"guess": 141} withheld group: usual|null
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, rank() OVER (ORDER BY hit) FROM (SELECT coupon, s <> :guess AS hit FROM m) tested

--# A rank by a key
--= {"guess": "rare"} withheld group: usual|null
--= {"guess": "unheard of"} withheld group: usual|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, rank() OVER (ORDER BY coupon = :guess DESC) FROM m

--# A partition by a figure
--= {"guess": 140} withheld group: usual|null
--= {"guess": 141} withheld group: usual|null
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, count(*) OVER (PARTITION BY s = :guess) FROM m

--# A partition by a key
--= {"guess": "rare"} withheld group: usual|null
--= {"guess": "unheard of"} withheld group: usual|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, sum(s) OVER (PARTITION BY coupon = :guess) FROM m

--# The place of lag's blank
--= {"guess": "rare"} withheld group: usual|null
--= {"guess": "unheard of"} withheld group: usual|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, lag(1, 1, 0) OVER (ORDER BY coupon = :guess DESC, coupon DESC) FROM m

--# A frame's width
--= {"gap": 3220} withheld group: usual|null
--= {"gap": 3219} withheld group: usual|null
-- @param gap bigint
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, count(*) OVER (ORDER BY s RANGE :gap PRECEDING) FROM m

--# A frame's width, by its blank
--= {"gap": 3220} withheld group: usual|null
--= {"gap": 3219} withheld group: usual|null
-- @param gap bigint
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, avg(s) OVER (ORDER BY s RANGE :gap PRECEDING) FROM m

--# A frame's width, over a key
--= {"gap": 10} withheld group: 50|null; 60|null; 80|null; 90|null
--= {"gap": 9} withheld group: 50|null; 60|null; 80|null; 90|null
-- @param gap integer
SELECT amount, count(*) OVER (ORDER BY amount RANGE :gap PRECEDING) FROM sales GROUP BY 1 ORDER BY 1

--# A total after a filter on a key
--= {"guess": "rare"} withheld group: usual|null
--= {"guess": "unheard of"} withheld group: usual|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, sum(s) OVER () FROM m WHERE coupon IN ('usual', :guess)

--# A total after a join on a figure
--= {"guess": 140} withheld group: usual|null
--= {"guess": 141} withheld group: usual|null
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, sum(s) OVER () FROM m JOIN (VALUES (3360), (:guess)) v (x) ON x = s

--# A total after a join that repeats a key
--= {"guess": "rare"} withheld group: usual|null
--= {"guess": "unheard of"} withheld group: usual|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, sum(s) OVER () FROM m LEFT JOIN (VALUES (:guess), (:guess)) v (x) ON x = coupon

--# A rank beside a row of arguments
--= {"guess": 139} withheld group: guess|null; usual|null
--= {"guess": 141} withheld group: guess|null; usual|null
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, rank() OVER (ORDER BY s) FROM (SELECT coupon, s FROM m UNION ALL SELECT 'guess', :guess) beside ORDER BY 1

--# The flag, beside a row of arguments
--= {"guess": 139} withheld group: guess|?
--= {"guess": 141} withheld group: guess|?
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon, s FROM m UNION ALL SELECT 'guess', :guess ORDER BY 2 LIMIT 1

--# The flag, under an order by a key
--= {"guess": "rare"} withheld group: usual
--= {"guess": "unheard of"} withheld group: usual
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT coupon FROM m ORDER BY coupon = :guess DESC, s DESC LIMIT 1

--# An inner LIMIT
--= {"guess": 140} withheld group: none
--= {"guess": 141} withheld group: none
-- @param guess integer
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT * FROM (SELECT coupon FROM m ORDER BY s = :guess DESC, s DESC LIMIT 1) best

--# An outer join to an argument
--= {"guess": "rare"} withheld group: ?|null
--= {"guess": "unheard of"} withheld group: ?|null
-- @param guess text
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT x, coalesce(s, 0) FROM (VALUES (:guess)) v (x) LEFT JOIN m ON coupon = x

--# A join of the groups with themselves
--= {"gap": 3220} withheld group: usual|null
--= {"gap": 3219} withheld group: usual|null
-- @param gap bigint
WITH m AS (SELECT coupon, sum(amount) AS s FROM sales GROUP BY 1)
SELECT a.coupon, coalesce(b.s, 0) FROM m a LEFT JOIN m b ON b.s = a.s - :gap

--# The combined groups, after a filter on a key
--= {"guess": "7"} withheld group: none
--= {"guess": "nobody"} withheld group: none
-- @param guess text
SELECT customer_id::text, sum(amount) FROM sales GROUP BY 1 HAVING customer_id::text <> :guess
