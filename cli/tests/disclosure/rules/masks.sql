-- A masked column leaves only masked.

--# Each mask
--= whole: 1|***@a.com|***6789|#|***; 2|***@a.com|***|#|null
SELECT * FROM agents ORDER BY id

--# Mask: through aliases and steps
--= whole: ***@a.com
WITH a(x) AS (SELECT email FROM agents WHERE id = 1) SELECT y AS z FROM (SELECT x AS y FROM a) b

--# Mask: through a join on the true value
--= whole: ***@a.com|1; ***@a.com|2
SELECT email, a.id FROM agents a JOIN agents b USING (email) ORDER BY 2

--# Mask: through LATERAL
--= whole: ***@a.com
SELECT x FROM agents a, LATERAL (SELECT a.email AS x) l WHERE id = 1

--# Mask: through a subquery
--= whole: ***@a.com
SELECT (SELECT email FROM agents WHERE id = 1)

--# Mask: through a union
--= whole: ***@a.com; ***@a.com
SELECT email FROM agents UNION SELECT email FROM agents

--# Mask: a union with a plain column
--= refused masked
SELECT name FROM depts UNION ALL SELECT email FROM agents

--# Mask: a union with another mask
--= refused masked
SELECT phone FROM agents UNION ALL SELECT email FROM agents

--# Mask: counted on the true value
--= whole: 2
SELECT count(DISTINCT email) FROM agents

--# Mask: grouped on the true value
--= whole: ***@a.com|1; ***@a.com|1
SELECT email, count(*) FROM agents GROUP BY 1

--# Mask: a private key still needs k
--= withheld group: ***2222|10; ***1111|20
SELECT phone, count(*) FROM emp GROUP BY 1 ORDER BY 2

--# Mask: no expression
--= refused masked
SELECT email || '' FROM agents

--# Mask: no expression as a key
--= refused masked
SELECT left(phone, 7), count(*) FROM emp GROUP BY 1

--# Mask: no sum
--= refused masked
SELECT avg(phone::bigint) FROM emp

--# Mask: no collector
--= refused masked
SELECT string_agg(email, ',') FROM agents

--# Mask: no unnesting
--= refused masked
SELECT part FROM agents, unnest(string_to_array(email, '@')) part

--# Mask: no VALUES
--= refused masked
SELECT x FROM agents a, LATERAL (VALUES (a.email), ('x')) v(x)

--# Mask: no order
--= refused masked
SELECT id FROM agents ORDER BY email

--# Mask: no rank
--= refused masked
SELECT id, rank() OVER (ORDER BY email) FROM agents

--# Mask: no parameter
--= refused masked
-- @param p text
SELECT id FROM agents WHERE email LIKE :p

--# Mask: no parameter through a step
--= refused masked
-- @param p text
WITH p AS (SELECT :p AS email) SELECT id FROM agents JOIN p USING (email)

--# Mask: no parameter through a distinct count
--= refused masked
-- @param p text
SELECT count(DISTINCT email) FROM (SELECT email FROM agents UNION ALL SELECT :p) x

--# Mask: no parameter through IN
--= refused masked
-- @param p text
SELECT :p IN (SELECT email FROM agents)

--# Mask: no parameter through a condition's value
--= refused masked
-- @param p text
SELECT count(*) FILTER (WHERE email < :p) FROM agents

--# Mask: through a full join
--= whole: ***@a.com; ***@a.com
SELECT email FROM agents a FULL JOIN agents b USING (email)

--# Mask: no parameter through INTERSECT
--= refused masked
-- @param p text
SELECT count(*) FROM (SELECT email FROM agents INTERSECT SELECT :p) x

--# Mask: no parameter through EXCEPT
--= refused masked
-- @param p text
SELECT count(*) FROM (SELECT :p AS email EXCEPT SELECT email FROM agents) x

--# Mask: no parameter through UNION
--= refused masked
-- @param p text
SELECT count(*) FROM (SELECT email FROM agents UNION SELECT :p) x

--# Mask: no parameter through a grouping
--= refused masked
-- @param p text
SELECT count(*) FROM (SELECT email FROM agents UNION ALL SELECT :p) x GROUP BY email

--# Mask: no copy through a join
--= refused masked
SELECT c FROM agents, (SELECT chr(n) AS c FROM generate_series(97, 122) n) letters WHERE left(email, 1) = c

--# Mask: a fixed condition beside a parameter
--= {"id": 1} whole: 1
-- @param id integer
SELECT id FROM agents WHERE id = :id OR email = 'nobody@a.com'

--# Mask: a parameter compared with such a condition
--= refused masked
-- @param found boolean
SELECT id FROM agents WHERE (email = 'nobody@a.com' OR id = 0) = :found
