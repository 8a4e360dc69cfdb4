-- A tool.
SELECT a.name FROM agents a LEFT JOIN emp e ON e.id = a.id AND bonus > 0
GROUP BY 1 HAVING count(e.id) = 0;
