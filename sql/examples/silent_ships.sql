-- Which ships are silent or late?
SELECT vessel_id, name, last_reading, days_silent
FROM fleet_status
WHERE last_reading IS NULL OR last_reading < day + INTERVAL 18 HOUR
ORDER BY last_reading NULLS FIRST;
