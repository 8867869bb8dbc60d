-- One row per alert: its span, and all that it has been called.
CREATE OR REPLACE VIEW work.episodes AS
SELECT
    alert_id,
    vessel_id,
    engine_id,
    min(day) AS opened_on,
    max(day) AS last_day, -- The day on which it closed, or else the latest that was computed.
    bool_or(closed) AS has_closed, -- Whether it has closed.
    list_distinct(list_concat(list(DISTINCT component), list(DISTINCT own_channel))) AS parts, -- Its components and their sensors.
    list(DISTINCT fault) AS faults, -- Its likely causes.
    min(day) FILTER (WHERE severity = 'act') AS act_since, -- The day on which it became act.
    max(day) FILTER (WHERE worsened) AS worsened_on
FROM alert_days
GROUP BY alert_id, vessel_id, engine_id;
