-- A tool.
SELECT avg(total) FROM (SELECT sum(cost) AS total FROM visits GROUP BY patient_id) t;
