-- How many buyers live in each country, most first.
--
-- @column country: An ISO 3166 code.
SELECT country, count(*) AS buyers
FROM buyers
GROUP BY country
ORDER BY buyers DESC;
