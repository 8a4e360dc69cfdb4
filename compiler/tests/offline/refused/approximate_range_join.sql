-- A tool.
SELECT n, count(*) FROM visits JOIN generate_series(1, 9) n ON cost > 100 * n GROUP BY 1;
