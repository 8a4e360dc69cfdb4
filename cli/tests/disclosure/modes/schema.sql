-- Noise decides whether a group of 5 to 14 entities is reported, so none that meets it has that size.

-- eng has 60 people who earn 1000, and ops 40 who earn 500. legal has 3 who earn 900, and hr 3 who
-- earn 800. That makes 85100. In eng 30 are sick and 30 have a bonus of 50. In ops one is sick, and
-- has a bonus of 70. The managers are 1, 2, 3, 61 and 101, and of them 2, 3 and 61 are sick.
CREATE TABLE emp (
    id int PRIMARY KEY, dept text, site text, team text, salary int NOT NULL, bonus int, sick bool NOT NULL,
    manager_id int, hired date, left_on date, skills text[]);
INSERT INTO emp
SELECT i, dept, CASE WHEN i % 2 = 1 THEN 'north' ELSE 'south' END,
    CASE WHEN i <= 5 THEN 'five' WHEN i <= 9 THEN 'four' ELSE 'rest' END, salary,
    CASE WHEN i <= 30 THEN 50 WHEN i = 61 THEN 70 END, i BETWEEN 2 AND 31 OR i = 61,
    CASE dept WHEN 'eng' THEN 1 + i % 3 WHEN 'ops' THEN 61 ELSE 101 END,
    date '2024-01-01' + i, date '2024-01-01' + 3 * i, ARRAY['sql', 'sql', 'rust']
FROM (VALUES ('eng', 1, 60, 1000), ('ops', 61, 100, 500), ('legal', 101, 103, 900), ('hr', 104, 106, 800))
    depts (dept, first, last, salary), generate_series(first, last) i;

CREATE TABLE staff (id int PRIMARY KEY, name text, office text);
INSERT INTO staff SELECT id, 'name' || id, site FROM emp;
CREATE TABLE depts (name text PRIMARY KEY, floor int);
INSERT INTO depts VALUES ('eng', 1), ('ops', 1), ('legal', 2), ('hr', 2), ('vacant', 3);
CREATE TABLE calendar (day date PRIMARY KEY);
INSERT INTO calendar SELECT date '2024-01-01' + i FROM generate_series(0, 365) i;

-- Ward a has 40 patients with two visits each, which cost 10. Ward b has 30 with one that costs 5,
-- and one with 200 that cost 10. Ward c has two with one that costs 10.
CREATE TABLE visits (patient_id int, ward text, day date, cost int NOT NULL);
INSERT INTO visits SELECT i, 'a', day, 10 FROM generate_series(1, 40) i, unnest('{2025-01-06,2025-02-03}'::date[]) day;
INSERT INTO visits SELECT i, 'b', '2025-01-06', 5 FROM generate_series(41, 70) i;
INSERT INTO visits SELECT 71, 'b', '2025-01-06', 10 FROM generate_series(1, 200);
INSERT INTO visits SELECT i, 'c', '2025-01-06', 10 FROM generate_series(72, 73) i;

-- From May to September the sales are 600, 720, 140, 960 and 1080, which makes 3500. Each month has
-- twelve customers but July, which has two. They bought the only cogs, and nobody bought a drill.
CREATE TABLE products (id int PRIMARY KEY, name text);
INSERT INTO products VALUES (1, 'anvil'), (2, 'bolt'), (3, 'cog'), (4, 'drill');
CREATE TABLE sales (customer_id int, product_id int, channel text, sold_on date, amount int, coupon text);
INSERT INTO sales
SELECT i, CASE WHEN month = 7 THEN 3 WHEN i <= 7 THEN 1 ELSE 2 END, CASE WHEN i % 2 = 0 THEN 'web' ELSE 'shop' END,
    make_date(2025, month, 1 + i % 2 * 14), month * 10, CASE WHEN month = 7 THEN 'rare' ELSE 'usual' END
FROM generate_series(5, 9) month, generate_series(1, 12) i WHERE month <> 7 OR i <= 2;

CREATE TABLE ledger (label text, units float8, exact_units numeric, revenue int);
INSERT INTO ledger VALUES
    ('five', 5, 5, 1), ('nan', 'NaN', 'NaN', 2), ('infinite', 'Infinity', 'Infinity', 3),
    ('mixed', 'NaN', 'NaN', 4), ('mixed', 1, 1, 4);

-- A `real` that has reached the first day's sum is too coarse to take the second day's ones.
CREATE TABLE readings (meter_id int, day int, used real);
INSERT INTO readings SELECT i, 1, 4194304 FROM generate_series(1, 5) i;
INSERT INTO readings SELECT i, 2, 1 FROM generate_series(1, 10000) i;

CREATE TABLE payroll (emp_id int, year int) PARTITION BY LIST (year);
CREATE TABLE payroll_2026 PARTITION OF payroll FOR VALUES IN (2026) PARTITION BY HASH (emp_id);
CREATE TABLE payroll_2026_all PARTITION OF payroll_2026 FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE reviews (emp_id int);
CREATE TABLE reviews_2026 () INHERITS (reviews);
CREATE TABLE trips_2026 AS SELECT id AS emp_id FROM emp;
