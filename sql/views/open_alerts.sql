-- One row per alert on the action list, most pressing first. Those suspended, deferred or dismissed are only in alerts.
CREATE OR REPLACE VIEW open_alerts AS
SELECT
    row_number() OVER (
        ORDER BY standing, severity, decision IS NOT NULL, NOT limit_reached, limit_on NULLS LAST, opened_on, alert_id
    ) AS priority, -- 1 is the most pressing: live before recovering, act before watch, then those with no decision, then by the limit's date.
    name,
    engine,
    alerts.* EXCLUDE (closed_on, suspended)
FROM alerts JOIN vessels USING (vessel_id) JOIN engines USING (vessel_id, engine_id)
WHERE standing IN ('live', 'recovering')
ORDER BY priority;
