-- Revenue for each region, for some callers only.
--
-- @roles finance, audit
-- @cache 1h
-- @chart
SELECT t.region, sum(s.amount) AS revenue
FROM sales s JOIN stores t ON t.id = s.store
GROUP BY 1 ORDER BY 1;
