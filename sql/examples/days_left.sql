-- How long until cleaning?
SELECT vessel_id, engine_id, cause, limit_reached, days_left, days_left_low, days_left_high, limit_on AS due_on
FROM open_alerts
WHERE limit_reached OR days_left IS NOT NULL
ORDER BY due_on NULLS FIRST;
