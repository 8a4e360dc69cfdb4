-- Each buyer segment's revenue over a range of days, beside that of as many days before it.
--
-- @param since date: First day included.
-- @param until date: First day no longer included.
-- @column revenue: In Egyptian pounds.
-- @example {"since": "2026-03-10", "until": "2026-04-09"}
WITH periods AS (
    SELECT b.segment,
           sum(p.amount_egp) FILTER (WHERE p.paid_on >= :since) AS revenue,
           sum(p.amount_egp) FILTER (WHERE p.paid_on < :since) AS revenue_before
    FROM payments p
    JOIN buyers b ON b.id = p.buyer_id
    WHERE p.paid_on >= :since - (:until - :since) AND p.paid_on < :until
    GROUP BY b.segment
)
SELECT *, round(100 * (revenue / revenue_before - 1), 1) AS change_percent
FROM periods
ORDER BY segment;
