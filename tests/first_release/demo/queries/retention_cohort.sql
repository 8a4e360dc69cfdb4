-- Of the buyers who signed in one month, how many paid an instalment in each later month.
--
-- @param signed_in date: The first day of the month in which they signed, in 2025.
-- @example {"signed_in": "2025-10-01"}
WITH cohort AS (
    SELECT id FROM buyers
    WHERE signed_on >= :signed_in AND signed_on < :signed_in + interval '1 month'
)
SELECT date_trunc('month', p.paid_on)::date AS month,
       count(DISTINCT p.buyer_id) AS paying,
       round(100.0 * count(DISTINCT p.buyer_id) / (SELECT count(*) FROM cohort), 1) AS kept_percent
FROM cohort c
JOIN payments p ON p.buyer_id = c.id
GROUP BY 1
ORDER BY 1;
