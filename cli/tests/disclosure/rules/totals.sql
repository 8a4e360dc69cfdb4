-- What is computed across groups, when one of them is withheld.

--# Totals: ROLLUP
--= withheld group: eng|20210; ops|10255; null|32528
SELECT dept, sum(salary) FROM emp GROUP BY ROLLUP (dept) ORDER BY 1

--# Totals: ROLLUP, whatever HAVING says
--= whole: eng|20210; ops|10255; null|32528
SELECT dept, sum(salary) FROM emp GROUP BY ROLLUP (dept) HAVING count(DISTINCT id) >= 5 ORDER BY 1

--# Totals: ROLLUP over a blank
--= withheld figure: eng|20|null; ops|10|100; null|30|107
SELECT dept, count(*), sum(bonus) FROM emp WHERE id <= 30 GROUP BY ROLLUP (dept) ORDER BY 1

--# Totals: sets that overlap
--= withheld group: eng|null|20210; ops|null|10255; null|eu|16272; null|us|16256
SELECT dept, region, sum(salary) FROM emp GROUP BY GROUPING SETS (dept, region) ORDER BY 1, 2

--# Totals: a window
--= withheld group: eng|20210|32528; ops|10255|32528
SELECT dept, sum(salary), sum(sum(salary)) OVER () AS total FROM emp GROUP BY 1 ORDER BY 1

--# Totals: a window over the large groups
--= whole: eng|30465; ops|30465
SELECT dept, sum(sum(salary)) OVER () FROM emp GROUP BY 1 HAVING count(DISTINCT id) >= 5 ORDER BY 1

--# Totals: a window over groups that are not large enough
--= withheld group: eng|null; ops|null
SELECT dept, sum(sum(salary)) OVER () FROM emp GROUP BY 1 HAVING count(DISTINCT id) >= 2 ORDER BY 1

--# Totals: lag
--= withheld group: eng|null; ops|null
SELECT dept, lag(sum(salary)) OVER (ORDER BY dept) FROM emp GROUP BY 1 ORDER BY 1

--# Totals: a subquery
--= withheld group: eng|?; ops|?
SELECT dept, 1.0 * sum(salary) / (SELECT sum(salary) FROM emp) FROM emp GROUP BY 1 ORDER BY 1

--# Totals: a union
--= withheld group: all|32528; eng|20210; ops|10255
SELECT dept, sum(salary) FROM emp GROUP BY 1 UNION ALL SELECT 'all', sum(salary) FROM emp ORDER BY 1

--# Totals: a joined step
--= withheld group: eng|20210|32528; ops|10255|32528
WITH t AS (SELECT sum(salary) AS total FROM emp)
SELECT dept, s, total FROM t, (SELECT dept, sum(salary) s FROM emp GROUP BY 1) g ORDER BY 1

--# Totals: the least of the groups
--= withheld group: null
SELECT min(s) FROM (SELECT sum(salary) s FROM emp GROUP BY dept) g

--# Totals: inner sums that are only added up
--= whole: 32528
SELECT sum(s) FROM (SELECT sum(salary) s FROM emp GROUP BY hired) g

--# Totals: inner sums, of which one is added up
--= withheld group: none
SELECT sum(s) FROM (SELECT dept, sum(salary) s FROM emp GROUP BY 1) g WHERE dept = 'legal'

--# The final limit ranks what is reported
--= withheld group: ops|10255
SELECT dept, sum(salary) FROM emp GROUP BY 1 ORDER BY 2 LIMIT 1

--# An inner limit
--= withheld group: none
SELECT * FROM (SELECT dept, sum(salary) FROM emp GROUP BY 1 ORDER BY 2 LIMIT 1) g

--# An inner limit, by a blank
--= withheld figure: none
SELECT * FROM (SELECT dept FROM emp WHERE id <= 30 GROUP BY 1 ORDER BY sum(bonus) LIMIT 1) g

--# An inner limit, over the large groups
--= whole: ops
SELECT * FROM (SELECT dept FROM emp GROUP BY 1 HAVING count(DISTINCT id) >= 5 ORDER BY sum(salary) LIMIT 1) g

--# An inner DISTINCT ON
--= withheld group: none
SELECT DISTINCT ON (floor / 9) dept FROM (SELECT dept, sum(salary) s FROM emp GROUP BY 1) g JOIN depts ON name = dept ORDER BY floor / 9, s

--# False zero
--= withheld group: eng|20210; legal|null; ops|10255; vacant|0
SELECT name, coalesce(s, 0) FROM depts LEFT JOIN (SELECT dept, sum(salary) s FROM emp GROUP BY 1) g ON dept = name ORDER BY 1

--# False zero: joined before grouping
--= withheld group: eng|20; ops|10; vacant|0
SELECT d.name, count(e.id) FROM depts d LEFT JOIN emp e ON e.dept = d.name GROUP BY 1 ORDER BY 1

--# False zero: by a subquery
--= withheld group: eng|20; legal|null; ops|10; vacant|0
SELECT name, coalesce((SELECT count(*) FROM emp WHERE dept = d.name), 0) FROM depts d ORDER BY 1

--# False zero: an anti-join
--= whole: vacant
SELECT name FROM depts LEFT JOIN (SELECT dept FROM emp GROUP BY 1) g ON dept = name WHERE dept IS NULL

--# False zero: NOT IN
--= whole: vacant
SELECT name FROM depts WHERE name NOT IN (SELECT dept FROM emp GROUP BY 1)

--# False zero: EXCEPT
--= withheld group: vacant
SELECT name FROM depts EXCEPT SELECT dept FROM emp GROUP BY 1
