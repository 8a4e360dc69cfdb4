-- A tool.
SELECT count(*) FROM visits a JOIN visits b ON b.patient_id = a.doctor_id;
