-- The licensed agencies whose name contains some text, in any letter case.
--
-- @param text text: A part of the agency's name.
-- @example {"text": "oasis"}
SELECT id, agency, region, contact_email
FROM brokers
WHERE strpos(lower(agency), lower(:text)) > 0
ORDER BY agency;
