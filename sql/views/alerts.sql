-- One row per episode, as it stands on its latest day.
CREATE OR REPLACE VIEW alerts AS
WITH latest AS (
    SELECT a.*, act_since, worsened_on, horizon, current_through
    FROM work.dated_alerts AS a
    JOIN work.episodes USING (alert_id)
    LEFT JOIN work.standing AS s ON s.vessel_id = a.vessel_id AND s.engine_id = a.engine_id
    WHERE day = last_day
),

opportunities AS (
    SELECT alert_id, min(e.day) AS opportunity_on, arg_min(note, (e.day, position)) AS opportunity
    FROM latest JOIN events AS e USING (vessel_id)
    WHERE event = 'opportunity' AND NOT closed AND coalesce(until, e.day) >= horizon
        AND coalesce(e.engine_id = latest.engine_id, true) AND e.component IN ('engine', latest.component, own_channel)
    GROUP BY alert_id
)
SELECT
    alert_id,
    vessel_id,
    engine_id,
    fault, -- The latest likely cause.
    cylinder,
    severity,
    opened_on,
    closed_on,
    act_since,
    component, cause, probability, assessed_on, measured, expected, unit, evidence,
    limit_reached, days_left, days_left_low, days_left_high, runner_up, runner_up_probability, what_to_check,
    acknowledged_on, acknowledgement,
    coalesce(current_through < CASE WHEN closed THEN day ELSE horizon END, false) AS stale,
    suspended,
    CASE
        WHEN closed THEN 'closed'
        WHEN suspended THEN 'suspended'
        WHEN dismissed_on IS NOT NULL THEN 'dismissed'
        WHEN deferred_until > horizon THEN 'deferred'
        WHEN quiet_days > 0 THEN 'recovering'
        ELSE 'live'
    END AS standing, -- live; recovering, while its symptom has gone; deferred; dismissed, as a false alarm or a sensor's fault; suspended; or closed.
    outcome, decision, decided_on, decided_by, decision_note, deferred_until, worsened_on,
    own_signal, own_channel, action_limit, limit_share,
    limit_on, limit_on_earliest, limit_on_latest,
    limit_on - horizon AS days_to_limit, -- Days from the report's day until then. Unlike days_left, it runs down while a ship is silent.
    opportunity_on, -- The first day of the next opportunity for work.
    opportunity, -- That event's note.
    CASE
        WHEN opportunity_on IS NULL THEN NULL
        WHEN limit_reached OR limit_on_latest < opportunity_on THEN 'no'
        WHEN limit_on < opportunity_on THEN 'probably not'
        WHEN limit_on_earliest < opportunity_on THEN 'probably'
        WHEN limit_on IS NOT NULL THEN 'yes'
        ELSE 'unknown'
    END AS lasts, -- Whether it stays within its limit until then: yes, probably, probably not, no, or unknown without a forecast.
    extra_fuel_t_day, extra_fuel_t_day_low, extra_fuel_t_day_high,
    extra_cost_day, extra_cost_day_low, extra_cost_day_high, currency,
    coalesce(may_be_sensor, false) AS may_be_sensor -- Whether a broken sensor, or one in another unit, would give the same readings.
FROM latest
LEFT JOIN work.decided USING (alert_id)
LEFT JOIN opportunities USING (alert_id)
LEFT JOIN work.alert_costs USING (alert_id, day)
LEFT JOIN work.sensor_doubts USING (alert_id, day);
