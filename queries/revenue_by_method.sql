-- Payments received and their total for each payment method over a range of days, largest first.
--
-- @param since date: First day included.
-- @param until date: First day no longer included.
-- @param segment text optional in ('first_home', 'second_home', 'investor'): Leave out for all buyers.
-- @column revenue: In Egyptian pounds.
-- @example {"since": "2026-01-01", "until": "2026-04-01", "segment": "investor"}
SELECT p.method, count(*) AS payments, sum(p.amount_egp) AS revenue
FROM payments p
JOIN buyers b ON b.id = p.buyer_id
WHERE p.paid_on >= :since AND p.paid_on < :until
  AND (:segment IS NULL OR b.segment = :segment)
GROUP BY p.method
ORDER BY revenue DESC;
