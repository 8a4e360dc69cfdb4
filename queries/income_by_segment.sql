-- How many buyers each segment has, and their average monthly income.
--
-- @column income: In Egyptian pounds.
-- @chart y=income
SELECT segment, count(*) AS buyers, round(avg(income_egp)) AS income
FROM buyers
GROUP BY segment
ORDER BY segment;
