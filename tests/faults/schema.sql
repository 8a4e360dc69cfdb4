CREATE TABLE stores (id integer PRIMARY KEY, region text NOT NULL);
CREATE TABLE sales (buyer integer NOT NULL, store integer NOT NULL, amount numeric NOT NULL);
CREATE TABLE notes (note text);

CREATE VIEW open_stores AS SELECT id FROM stores WHERE id < 3;
CREATE VIEW listed_stores AS SELECT id FROM open_stores;

CREATE FUNCTION pause(seconds float8) RETURNS boolean LANGUAGE sql
    AS 'SELECT true FROM pg_sleep(seconds)';
CREATE FUNCTION scribble() RETURNS text LANGUAGE sql
    AS $$INSERT INTO public.notes VALUES ('written') RETURNING note$$;
CREATE FUNCTION setting(name text) RETURNS text LANGUAGE sql
    AS 'SELECT current_setting(name)';

CREATE TABLE staff (
    id integer PRIMARY KEY,
    team integer NOT NULL,
    manager integer,
    hired_on date NOT NULL,
    salary integer NOT NULL,
    sick boolean NOT NULL,
    salary_copy integer NOT NULL GENERATED ALWAYS AS (salary) STORED,
    sick_copy boolean NOT NULL GENERATED ALWAYS AS (sick) STORED
);
CREATE INDEX ON staff (team);
CREATE TABLE payslips (
    employee integer NOT NULL,
    week date NOT NULL,
    salary integer NOT NULL,
    sick boolean NOT NULL
);
CREATE INDEX ON payslips (employee);
CREATE TABLE calendar (day date PRIMARY KEY);

CREATE EXTENSION citext;
CREATE TABLE members (id integer, tier citext);
CREATE TABLE discounts (tier text, percent integer);
CREATE FUNCTION is_gold(t citext) RETURNS boolean LANGUAGE sql AS $$SELECT t = 'gold'$$;
CREATE FUNCTION discount() RETURNS integer LANGUAGE sql AS 'SELECT max(percent) FROM discounts';
CREATE FUNCTION best_offer() RETURNS integer LANGUAGE plpgsql AS 'BEGIN RETURN discount(); END';
CREATE VIEW offers AS SELECT count(*) FILTER (WHERE is_gold(tier)) AS gold, best_offer() AS percent FROM members;

CREATE FUNCTION channel() RETURNS json LANGUAGE sql AS $$
    SELECT json_build_object('encrypted', ssl, 'standby', pg_is_in_recovery())
    FROM pg_stat_ssl WHERE pid = pg_backend_pid()$$;
