-- A tool.
SELECT count(DISTINCT ward) FROM visits;
