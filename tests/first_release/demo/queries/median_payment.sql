-- The median payment for each buyer segment.
--
-- @column median: In Egyptian pounds.
-- @allow row_values: a median is one payment's amount, but each segment has thousands of buyers and
--   instalments follow the published price list.
SELECT b.segment, percentile_disc(0.5) WITHIN GROUP (ORDER BY p.amount_egp) AS median
FROM payments p
JOIN buyers b ON b.id = p.buyer_id
GROUP BY b.segment
ORDER BY b.segment;
