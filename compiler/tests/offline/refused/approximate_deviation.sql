-- A tool.
SELECT stddev(cost) FROM visits;
