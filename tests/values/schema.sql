CREATE EXTENSION citext;
CREATE TYPE mood AS ENUM ('calm', 'so, "so"', 'NULL');
CREATE TYPE pair AS (n integer, word text);
CREATE DOMAIN amount AS numeric;
CREATE DOMAIN tally AS bigint;
CREATE DOMAIN flag AS boolean;
CREATE DOMAIN tallies AS tally[];

CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text
    RETURN choices[1 + floor(random() * cardinality(choices))];
CREATE FUNCTION below(bound float8) RETURNS bigint RETURN floor(random() * bound);
-- Small sizes are as likely as large ones.
CREATE FUNCTION signed(bits integer) RETURNS bigint
    RETURN (below(2) * 2 - 1) * below(2 ^ (random() * bits));
CREATE FUNCTION piece() RETURNS text
    RETURN pick('', 'NULL', '"', '\', '{', '}', ',', ';', ' ', 'é', '界', '🙂', E'\n', E'\x01', '''', 'Ab');
CREATE FUNCTION words() RETURNS text RETURN piece() || piece() || piece();
CREATE FUNCTION digits() RETURNS text
    RETURN signed(62) || repeat(below(1e9)::text, below(4)::int) || '.' || below(1e18) || pick('', '0', '00');
CREATE FUNCTION moment() RETURNS timestamp
    RETURN timestamp '0002-01-01' + below(pick('3651000', '750000')::int) * interval '1 day'
        + below(86400e6) * interval '1 microsecond';
CREATE FUNCTION document() RETURNS text
    RETURN format(pick('{"a b" : [%s, null, {"c": %s}]}', '[%s, %s]', '%s', '%2$s', 'true'), digits()::numeric, to_json(words()));
-- One value in five is an edge of its type, or NULL.
CREATE FUNCTION mostly(usual text, VARIADIC edges text[]) RETURNS text
    RETURN CASE WHEN random() < 0.8 THEN usual ELSE pick(VARIADIC edges || NULL::text) END;

SELECT setseed(0.25);
CREATE TABLE samples AS SELECT
    id,
    pick('t', 'f', NULL)::bool AS bool,
    mostly(signed(15)::text, '-32768', '32767')::int2 AS int2,
    mostly(signed(31)::text, '-2147483648', '2147483647')::int4 AS int4,
    mostly(signed(62)::text, '-9223372036854775808', '9223372036854775807',
        '9007199254740991', '9007199254740992', '-9007199254740991', '-9007199254740992')::int8 AS int8,
    mostly(1 + random() || 'e' || signed(5), 'NaN', 'Infinity', '-Infinity', '-0', '1e-45')::float4 AS float4,
    mostly(1 + random() || 'e' || signed(8), 'NaN', 'Infinity', '-Infinity', '-0', '5e-324')::float8 AS float8,
    mostly(digits(), 'NaN', 'Infinity', '-Infinity', '0.000', '1e60')::numeric AS numeric,
    mostly(signed(50)::text, '0.01')::numeric::money AS money,
    mostly(words(), '')::text AS text,
    mostly(words(), '')::varchar(20) AS varchar,
    mostly(words(), '')::char(8) AS padded,
    mostly(words(), '')::citext AS citext,
    mostly(words(), '')::name AS name,
    pick('a', '"', NULL)::"char" AS letter,
    decode(mostly(md5(words()), '', '00'), 'hex') AS bytea,
    mostly(moment()::text, 'infinity', '-infinity')::date AS date,
    mostly(moment()::time::text, '00:00', '24:00')::time AS time,
    mostly(moment()::time || pick('+00', '-02', '+05:45', '-03:30:15'), '24:00+15')::timetz AS timetz,
    mostly(moment()::text, 'infinity', '-infinity', '2026-01-01')::timestamp AS timestamp,
    mostly(moment() || 'Z', 'infinity', '-infinity', '2026-10-25 00:30Z', '2026-10-25 01:30Z')::timestamptz AS timestamptz,
    mostly(format('%s months %s days %s hours %s microseconds', signed(30), signed(30), signed(20), signed(30)),
        '0', '1 year', '-0.5 seconds', '100 hours')::interval AS interval,
    mostly(md5(random()::text), repeat('0', 32))::uuid AS uuid,
    mostly(document(), 'null', '{}')::json AS json,
    mostly(document(), 'null', '[]')::jsonb AS jsonb,
    mostly('192.0.2.' || below(256) || pick('', '/24'), '2001:db8::1')::inet AS inet,
    mostly('192.0.2.' || below(256), '2001:db8::/32')::cidr AS cidr,
    mostly(left(md5(random()::text), 12), 'ffffffffffff')::macaddr AS macaddr,
    below(256)::bit(8) AS bit,
    mostly(below(256)::bit(8)::text, '')::varbit AS varbit,
    below(4e9)::oid AS oid,
    point(random(), signed(20)) AS point,
    box(point(random(), 1), point(2, signed(20))) AS box,
    to_tsvector('simple', words()) AS tsvector,
    pick('calm', 'so, "so"', 'NULL', NULL)::mood AS mood,
    CASE WHEN random() < 0.8 THEN (mostly(signed(9)::text, '0'), mostly(words(), ''))::pair END AS pair,
    mostly(digits(), 'NaN')::amount AS amount,
    mostly(signed(62)::text, '0')::tally AS tally,
    pick('t', 'f', NULL)::flag AS flag,
    mostly(format('[%s,)', digits()), 'empty')::numrange AS numrange,
    mostly(format('(,"%s"]', moment()::date), 'empty')::daterange AS daterange,
    mostly(format('["%sZ",infinity)', moment()), 'empty')::tstzrange AS tstzrange,
    mostly(format('{[-9,%s), [200,300]}', below(100)), '{}')::int4multirange AS int4multirange,
    mostly(format('{["%s",)}', moment()::date), '{}')::datemultirange AS datemultirange
FROM generate_series(1, 500) id;

-- Each sample again, in an array with two dimensions and NULLs.
DO $$ BEGIN
    EXECUTE (
        SELECT format('CREATE TABLE arrays AS SELECT id, %s FROM samples',
            string_agg(format('ARRAY[[%1$I, NULL], [NULL, %1$I]]::%2$s[] AS %1$I', attname, format_type(atttypid, atttypmod)), ', ' ORDER BY attnum))
        FROM pg_attribute WHERE attrelid = 'samples'::regclass AND attnum > 1);
END $$;

CREATE TABLE oddities AS SELECT
    '{1,9007199254740993}'::tallies AS domain_over_array,
    ARRAY['{1,2}'::tallies, '{3}'::tallies] AS array_of_those,
    '1 2'::int2vector AS vector;

CREATE TABLE shelves (id integer PRIMARY KEY, label text NOT NULL);
CREATE TABLE books (shelf integer NOT NULL, pages integer NOT NULL, lent boolean NOT NULL);
INSERT INTO shelves VALUES (1, 'full'), (2, 'bare');
INSERT INTO books VALUES (1, 100, true), (1, 50, false);

CREATE TABLE lines AS SELECT n FROM generate_series(1, 2000) n;

-- Team `b` is too small to be reported.
CREATE TABLE staff AS SELECT id, CASE WHEN id > 2 THEN 'a' ELSE 'b' END AS team, 777.25 AS pay
FROM generate_series(1, 12) id;

-- One ward is large enough, and three are so only together.
CREATE TABLE patients (id integer PRIMARY KEY, ward text NOT NULL, nights integer NOT NULL, dose float8 NOT NULL);
INSERT INTO patients SELECT id, CASE WHEN id > 9 THEN 'large' ELSE 'small ' || id % 3 END, 7, 0.5
FROM generate_series(1, 509) id;
