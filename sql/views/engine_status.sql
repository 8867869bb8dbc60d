-- One row per engine and day, from its first reading on.
CREATE OR REPLACE VIEW engine_status AS
-- An alert counts for nothing from the day on which it is dismissed, and only as watch while it is recovering.
WITH open_alert_days AS (
    SELECT alert_days.*, NOT coalesce(day >= dismissed_on, false) AS counts
    FROM alert_days
    LEFT JOIN (
        SELECT alert_id, least(dismissed_on, last_day) AS dismissed_on
        FROM work.decided JOIN work.episodes USING (alert_id)
        WHERE dismissed_on IS NOT NULL
    ) USING (alert_id)
    WHERE NOT closed AND NOT suspended
),

alerts_by_day AS (
    SELECT vessel_id, engine_id, day,
        min(CASE WHEN quiet_days > 0 THEN 'watch' ELSE severity END) FILTER (WHERE counts) AS alert_severity,
        string_agg(cause, '; ' ORDER BY severity, cause) FILTER (WHERE counts) AS causes,
        bool_or(counts AND assessed_on = day AND quiet_days = 0) AS has_finding,
        bool_or(NOT counts) AS has_dismissal
    FROM open_alert_days
    GROUP BY vessel_id, engine_id, day
),

-- Normal needs sufficient evidence. A fault that was seen on the day needs no more.
judged AS (
    SELECT *, assessment = 'sufficient' OR coalesce(has_finding, false) AS is_assessed
    FROM work.engine_days LEFT JOIN alerts_by_day USING (vessel_id, engine_id, day)
),

computed AS (
    SELECT vessel_id, engine_id, max(day) AS last_day, arg_max_null(alert_severity, day) AS alert_severity,
        arg_max(tests_possible, day) AS tests_possible
    FROM judged
    GROUP BY vessel_id, engine_id
),

-- An engine that failed, or has sent nothing, is not assessed on the days that it lacks.
lacking AS (
    SELECT vessel_id, engine_id, failure, alert_severity, tests_possible, heard_from IS NOT NULL AS has_data,
        unnest(generate_series(coalesce(last_day + 1, heard_from, horizon), horizon, INTERVAL 1 DAY)) AS day
    FROM work.standing LEFT JOIN computed USING (vessel_id, engine_id)
)
SELECT
    vessel_id,
    engine_id,
    day,
    CASE
        WHEN is_assessed THEN coalesce(alert_severity, 'normal') ELSE 'not_assessed'
    END AS status, -- normal, watch, act, or not_assessed where too few tests were judged and none found a fault.
    CASE
        WHEN NOT is_assessed THEN reason
        WHEN causes IS NOT NULL THEN causes
        WHEN has_dismissal THEN 'its alert was dismissed'
        ELSE 'no open alert'
    END AS reason, -- The open alerts, or why the day was not assessed.
    alert_severity, -- The worst open alert, which stays open through days that are not assessed. One that is recovering counts as watch, here and in status.
    day > current_through AS stale, -- Whether data or settings have changed since, and new results are still owed.
    tests_judged,
    tests_possible,
    assessment -- sufficient where enough tests were judged for the day to be normal. Otherwise why not: no_data, load_not_logged, running_unknown, load_unknown, unconfirmed, learning, tests_skipped, too_few_tests, idling, stopped or not_computed.
FROM judged JOIN work.standing USING (vessel_id, engine_id)
UNION ALL
SELECT vessel_id, engine_id, day::DATE, 'not_assessed',
    CASE WHEN has_data THEN coalesce(failure, 'not computed yet') ELSE 'no data' END, alert_severity, has_data,
    0, tests_possible, CASE WHEN has_data THEN 'not_computed' ELSE 'no_data' END
FROM lacking;
