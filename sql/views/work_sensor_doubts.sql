-- One row per alert and day on which its readings may be the sensor's fault: cleaning kept them as suspect, on that
-- day's assessment or on the day that opened the alert.
CREATE OR REPLACE VIEW work.sensor_doubts AS
SELECT alert_id, a.day, true AS may_be_sensor
FROM alert_days AS a
JOIN work.cleaning_problems AS p USING (vessel_id, engine_id)
WHERE problem = 'suspect' AND p.day IN (opened_on, assessed_on)
    AND (channel = own_channel OR (own_signal = 'exhaust_temp_mean_c' AND starts_with(channel, 'exhaust_temp_')))
GROUP BY alert_id, a.day;
