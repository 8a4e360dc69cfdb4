-- Units sold, revenue and cancelled orders in 2026 for each region, largest revenue first.
--
-- @param region text[]: Any of New Cairo, North Coast, Sheikh Zayed, New Capital and Ain Sokhna.
-- @column totalRevenue: In Egyptian pounds.
-- @example {"region": ["New Cairo", "North Coast"]}
-- @example {"region": ["Sheikh Zayed", "Ain Sokhna"]}
SELECT c.region,
       sum(s.units_sold) AS "unitsSold",
       sum(s.revenue_egp) AS "totalRevenue",
       sum(s.cancelled_orders) AS "cancelledOrders"
FROM sales_ledger s
JOIN compounds c ON c.id = s.compound_id
WHERE c.region = ANY(:region)
GROUP BY c.region
ORDER BY "totalRevenue" DESC;
