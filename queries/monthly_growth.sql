-- Payments received in each month, and the change from the month before.
--
-- @param since date default '2025-01-01': The first day of the first month to return.
-- @column revenue: In Egyptian pounds.
-- @column growth_percent: Null for the first month on record.
-- @chart
-- @example {"since": "2025-11-01"}
WITH months AS (
    SELECT date_trunc('month', paid_on)::date AS month, sum(amount_egp) AS revenue
    FROM payments
    GROUP BY 1
), growth AS (
    SELECT month, revenue,
           round(100 * (revenue / lag(revenue) OVER (ORDER BY month) - 1), 1) AS growth_percent
    FROM months
)
SELECT * FROM growth WHERE month >= :since ORDER BY month;
