-- Made-up rows for schema.sql, the same on every run.

INSERT INTO compounds (id, name, developer, region, launch_year, total_units) VALUES
    (1,  'Acacia Court',    'Lotus Line Homes',    'New Cairo',    2019, 1400),
    (2,  'Basalt Heights',  'Lotus Line Homes',    'New Cairo',    2021, 1250),
    (3,  'Citrine Gardens', 'Papyrus Row Estates', 'New Cairo',    2023, 1100),
    (4,  'Driftwood Bay',   'Lotus Line Resorts',  'North Coast',  2022, 1000),
    (5,  'Egret Lagoon',    'Lotus Line Resorts',  'North Coast',  2024, 1050),
    (6,  'Fig Tree Park',   'Papyrus Row Estates', 'Sheikh Zayed', 2018, 1300),
    (7,  'Granite Walk',    'Lotus Line Homes',    'Sheikh Zayed', 2022, 1150),
    (8,  'Hoopoe Square',   'Papyrus Row Estates', 'New Capital',  2023, 1600),
    (9,  'Ibis Terraces',   'Lotus Line Homes',    'New Capital',  2024, 1200),
    (10, 'Jasper Cove',     'Lotus Line Resorts',  'Ain Sokhna',   2024, 1000);

-- Ain Sokhna sold three units, fewer than min_group_size, so its figures are withheld.
INSERT INTO sales_ledger (compound_id, quarter, units_sold, revenue_egp, cancelled_orders) VALUES
    (1,  '2026-Q1', 38, 266000000.00, 1),
    (1,  '2026-Q2', 31, 224750000.00, 0),
    (2,  '2026-Q1', 27, 205200000.00, 0),
    (2,  '2026-Q2', 29, 226200000.00, 2),
    (3,  '2026-Q1', 18, 143100000.00, 0),
    (3,  '2026-Q2', 22, 179750000.00, 0),
    (4,  '2026-Q2',  7,  98000000.00, 3),
    (5,  '2026-Q2',  5,  82000000.00, 1),
    (6,  '2026-Q1', 24, 218400000.00, 1),
    (6,  '2026-Q2', 19, 176700000.00, 0),
    (7,  '2026-Q1', 16, 131200000.00, 0),
    (7,  '2026-Q2', 21, 177450000.00, 1),
    (8,  '2026-Q1', 44, 228800000.00, 4),
    (8,  '2026-Q2', 36, 192600000.00, 2),
    (9,  '2026-Q2', 25, 141250000.00, 0),
    (10, '2026-Q2',  3,  28500000.00, 0);

-- A number from 0 to sides - 1. Unlike random(), it depends on neither the plan nor the version.
CREATE FUNCTION pg_temp.roll(n integer, die integer, sides integer) RETURNS integer
    LANGUAGE sql IMMUTABLE
    RETURN (hashint4extended(n, die) & 2147483647) % sides;

INSERT INTO brokers (id, agency, region, licensed_since, contact_email, contact_phone)
SELECT id,
       word || ' ' || trade,
       (ARRAY['New Cairo', 'North Coast', 'Sheikh Zayed', 'New Capital', 'Ain Sokhna'])[1 + id % 5],
       date '2012-01-01' + pg_temp.roll(id, 1, 4000),
       'desk' || id || '@' || lower(word || '-' || trade) || '.example',
       '+20 2 0000 ' || (1000 + pg_temp.roll(id, 2, 9000))
FROM unnest(ARRAY['Amber', 'Compass', 'Delta', 'Felucca', 'Keystone', 'Lantern', 'Oasis', 'Sycamore'])
         WITH ORDINALITY AS w (word, i),
     unnest(ARRAY['Realty', 'Estates', 'Partners']) WITH ORDINALITY AS t (trade, j),
     CAST((i - 1) * 3 + j AS integer) AS id
ORDER BY id;

INSERT INTO payroll (employee_no, department, salary_egp)
SELECT n, (ARRAY['sales', 'finance', 'site'])[1 + n % 3], 18000 + 500 * pg_temp.roll(n, 3, 80)
FROM generate_series(1, 60) AS n;

-- The generated keys are right by construction, and checking each row would triple the load time.
SET session_replication_role = replica;

-- Three buyers live in Iceland, so a breakdown by country withholds that group.
INSERT INTO buyers (id, full_name, national_id, country, segment, compound_id, broker_id, signed_on)
SELECT n,
       'Buyer ' || n,
       'DEMO-' || (10000000 + n * 7919),
       CASE WHEN n % 3000 = 0 THEN 'IS'
            ELSE (ARRAY['EG', 'EG', 'EG', 'EG', 'EG', 'EG', 'EG', 'SA', 'SA', 'AE', 'KW', 'GB'])
                 [1 + pg_temp.roll(n, 4, 12)]
       END,
       (ARRAY['first_home', 'first_home', 'first_home', 'second_home', 'investor', 'investor'])
           [1 + pg_temp.roll(n, 5, 6)],
       1 + pg_temp.roll(n, 6, 10),
       CASE WHEN pg_temp.roll(n, 7, 4) > 0
            THEN 1 + least(pg_temp.roll(n, 8, 24), pg_temp.roll(n, 9, 24))
       END,
       date '2025-01-01' + pg_temp.roll(n, 10, 365)
FROM generate_series(1, 9000) AS n;

-- A down payment at signing, then an instalment a month. Some are missed, and some buyers stop.
INSERT INTO payments (id, buyer_id, paid_on, method, amount_egp, card_token)
SELECT n, b.id, paid_on, method,
       (30000 + 1500 * b.compound_id + 12.5 * pg_temp.roll(b.id, 11, 4000))
           * CASE WHEN month = 0 THEN 6 ELSE 1 END,
       CASE WHEN method = 'card' THEN 'demo_' || to_hex(pg_temp.roll(b.id, 12, 2000000000)) END
FROM buyers AS b
CROSS JOIN generate_series(0, 17) AS month
CROSS JOIN LATERAL (
    SELECT b.id * 100 + month AS n,
           (b.signed_on + month * interval '1 month')::date AS paid_on,
           (ARRAY['transfer', 'transfer', 'cheque', 'card'])[1 + pg_temp.roll(b.id, 13, 4)] AS method
) AS instalment
WHERE paid_on < date '2026-07-01'
  AND month <= pg_temp.roll(b.id, 14, 60)
  AND (month = 0 OR pg_temp.roll(n, 15, 20) > 0)
ORDER BY n;

RESET session_replication_role;
