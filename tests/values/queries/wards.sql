-- Approximate values of each type, and the small wards combined.
SELECT ward, count(*) AS patients, sum(nights) AS nights, round(avg(nights), 1) AS stay,
       sum(dose) AS dose, sum(dose) / sum(nights) AS nightly, avg(nights) > 20 AS long_stays
FROM patients
GROUP BY 1;
