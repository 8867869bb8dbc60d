-- One row per job on the air path that a live or deferred alert calls for, in the order in which to do them.
CREATE OR REPLACE VIEW cleaning_priorities AS
SELECT
    row_number() OVER (
        ORDER BY severity, NOT limit_reached, CASE WHEN severity = 'act' THEN limit_on END NULLS LAST,
            extra_fuel_t_day DESC NULLS LAST, limit_on NULLS LAST, alert_id
    ) AS priority, -- 1 is first: those past their limit, other act alerts by their limit's date, and then the rest. Within each, the largest saving leads.
    name, engine, vessel_id, engine_id, alert_id, component, cause, severity, limit_share, limit_reached, limit_on,
    extra_fuel_t_day, extra_fuel_t_day_low, extra_fuel_t_day_high,
    extra_cost_day, extra_cost_day_low, extra_cost_day_high, currency,
    deferred_until, opportunity_on, lasts, what_to_check
FROM alerts JOIN vessels USING (vessel_id) JOIN engines USING (vessel_id, engine_id)
WHERE standing IN ('live', 'deferred') AND regexp_matches(component, '^(air_cooler|air_filter|turbocharger|exhaust_duct)')
ORDER BY priority;
