-- Each buyer segment's share of the payments received in one year.
--
-- @param year integer default 2026 between 2025 and 2026
-- @column revenue: In Egyptian pounds.
-- @chart y=share_percent
-- @example {"year": 2025}
SELECT b.segment, sum(p.amount_egp) AS revenue,
       round(100 * sum(p.amount_egp) / sum(sum(p.amount_egp)) OVER (), 1) AS share_percent
FROM payments p
JOIN buyers b ON b.id = p.buyer_id
WHERE extract(year FROM p.paid_on) = :year
GROUP BY b.segment
ORDER BY revenue DESC;
