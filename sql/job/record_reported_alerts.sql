-- Keeps the alerts as they stand on the day $1, unless that day is kept already.
INSERT INTO work.reported_alerts BY NAME
FROM (
    SELECT $1 AS report_day, alert_id, vessel_id, engine_id, component, fault, cause, severity, opened_on,
        CASE WHEN closed THEN day END AS closed_on,
        max(day) FILTER (WHERE worsened) OVER episode AS worsened_on
    FROM alert_days
    WHERE day <= $1
    WINDOW episode AS (PARTITION BY alert_id)
    QUALIFY day = max(day) OVER episode
    UNION ALL BY NAME
    SELECT $1 AS report_day
)
WHERE NOT EXISTS (FROM work.reported_alerts WHERE report_day = $1);
