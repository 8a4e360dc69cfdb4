-- Payments received over a range of days, for each period and by a breakdown of your choice.
--
-- @param since date: First day included.
-- @param until date: First day no longer included.
-- @param grain text default 'month' in ('day', 'week', 'month', 'quarter', 'year'): Each period's length.
-- @param by text default 'segment' in ('segment', 'country', 'method'): What `category` holds.
-- @column period: Its first day. The first and the last period may lie partly outside the range.
-- @column revenue: In Egyptian pounds.
-- @example {"since": "2026-03-09", "until": "2026-03-23", "grain": "week", "by": "method"}
SELECT date_trunc(:grain, p.paid_on)::date AS period,
       CASE :by WHEN 'segment' THEN b.segment WHEN 'country' THEN b.country ELSE p.method END AS category,
       count(*) AS payments,
       sum(p.amount_egp) AS revenue
FROM payments p
JOIN buyers b ON b.id = p.buyer_id
WHERE p.paid_on >= :since AND p.paid_on < :until
GROUP BY 1, 2
ORDER BY 1, 2;
