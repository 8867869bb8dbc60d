-- One row per decision in events.csv and alert that it is on.
CREATE OR REPLACE VIEW work.decisions AS
WITH candidates AS (
    SELECT events.*, alert_id, act_since, worsened_on,
        CASE
            -- It is the alert that its author saw, though late data may have moved it.
            WHEN opened_on <= seen_through AND last_day >= seen_opened_on THEN 1
            WHEN day >= opened_on AND (day <= last_day OR NOT has_closed) THEN 2
            WHEN opened_on BETWEEN seen_through AND seen_through + 7 THEN 3
            -- An outcome is often known only once the part has been opened.
            WHEN event IN ('confirmed', 'false_alarm', 'sensor_fault') AND day - last_day BETWEEN 1 AND 60
                THEN 3 + (day - last_day)
        END AS distance
    FROM events JOIN work.episodes USING (vessel_id)
    WHERE event IN ('acknowledge', 'confirmed', 'false_alarm', 'sensor_fault', 'defer')
        AND coalesce(events.engine_id = episodes.engine_id, true)
        AND list_contains(parts, component) AND coalesce(list_contains(faults, alert_fault), true)
    QUALIFY distance = min(distance) OVER (PARTITION BY position, vessel_id, day, event, component, episodes.engine_id)
)
SELECT
    alert_id,
    position,
    day, -- The decision's date.
    event,
    note,
    author,
    until,
    (act_since IS NULL OR coalesce(seen_severity = 'act', day >= act_since))
        AND coalesce(worsened_on <= least(day, seen_through), true) AS stands -- False once its alert has escalated or worsened since.
FROM candidates;
