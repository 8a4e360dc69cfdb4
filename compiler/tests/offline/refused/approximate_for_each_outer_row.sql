-- A tool.
SELECT name, (SELECT count(*) FROM visits WHERE ward = p.name) FROM products p;
