-- One row per maintenance event, engine and signal of its component: the last five days at sea before it, against the first five after.
CREATE OR REPLACE VIEW maintenance_effects AS
WITH nearby AS (
    SELECT e.vessel_id, f.engine_id, e.day, e.component, e.note, f.signal, cylinder, residual, state, extra_pct, fuel_t_day,
        f.day AS flag_day, f.day > e.day AS is_after
    FROM (SELECT DISTINCT vessel_id, engine_id, day, event, component, note FROM events) AS e
    JOIN ewma_flags AS f ON f.vessel_id = e.vessel_id AND f.day BETWEEN e.day - 60 AND e.day + 60 AND f.day <> e.day
    LEFT JOIN fuel_penalties AS p
        ON p.vessel_id = f.vessel_id AND p.engine_id = f.engine_id AND p.day = f.day
        AND p.signal = f.signal AND p.component = f.component
    WHERE e.event = 'maintenance' AND coalesce(e.engine_id = f.engine_id, true)
        AND e.component IN ('engine', f.component, f.signal, replace(f.signal, 'temp_c', 'temp_' || cylinder || '_c'))
    QUALIFY row_number() OVER (
        PARTITION BY e.vessel_id, f.engine_id, e.day, e.component, e.note, f.signal, cylinder, is_after
        ORDER BY abs(f.day - e.day)
    ) <= 5
)
SELECT
    vessel_id,
    engine_id,
    day, -- The date of the work.
    component,
    signal,
    cylinder,
    round(avg(residual) FILTER (WHERE NOT is_after), 6) AS residual_before, -- Mean measured minus expected before the work.
    round(avg(residual) FILTER (WHERE is_after), 6) AS residual_after, -- The same after it.
    arg_max(state, flag_day) FILTER (WHERE NOT is_after) AS state_before, -- The chart's state on the last day before.
    arg_max(state, flag_day) FILTER (WHERE is_after) AS state_after, -- Its state on the last of the days after.
    note,
    CASE WHEN state_before <> 'normal' THEN residual_after / residual_before < 0.7 END AS helped, -- Whether it took 30% or more off a deviation. Null where there was none.
    round(
        (arg_max(extra_pct, flag_day) FILTER (WHERE NOT is_after) - arg_max(extra_pct, flag_day) FILTER (WHERE is_after))
            / 100 * arg_max(fuel_t_day, flag_day),
        4
    ) AS fuel_saved_t_day, -- The fuel won back on a running day, estimated as for an alert. Null where there is no basis.
    round(fuel_saved_t_day * any_value(price), 2) AS cost_saved_day -- What that fuel costs. Null without fuel_price_per_t.
FROM nearby CROSS JOIN work.fuel_price
GROUP BY vessel_id, engine_id, day, component, signal, cylinder, note;
