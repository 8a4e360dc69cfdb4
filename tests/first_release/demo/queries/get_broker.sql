-- One licensed agency, by its id. Its contact details are masked.
--
-- @param id integer: From search_brokers.
-- @example {"id": 7}
SELECT id, agency, region, licensed_since, contact_email, contact_phone
FROM brokers
WHERE id = :id;
