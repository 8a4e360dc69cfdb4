-- The agencies whose buyers have paid the most.
--
-- @param top integer default 5 between 1 and 50: How many agencies to return.
-- @column revenue: In Egyptian pounds.
-- @example {"top": 3}
SELECT k.agency, count(DISTINCT b.id) AS buyers, sum(p.amount_egp) AS revenue
FROM brokers k
JOIN buyers b ON b.broker_id = k.id
JOIN payments p ON p.buyer_id = b.id
GROUP BY k.agency
ORDER BY revenue DESC
LIMIT :top;
