-- One row per alert and day for which its cost can be estimated.
CREATE OR REPLACE VIEW work.alert_costs AS
WITH tonnes AS (
    SELECT alert_id, a.day,
        fuel_t_day * greatest(extra_pct, 0) / 100 AS likely,
        fuel_t_day * greatest(extra_pct_low, 0) / 100 AS low,
        fuel_t_day * greatest(extra_pct_high, 0) / 100 AS high
    FROM alert_days AS a
    JOIN fuel_penalties AS p USING (vessel_id, engine_id, fault, component)
    WHERE p.day = assessed_on
)
SELECT
    alert_id,
    day,
    round(likely, 4) AS extra_fuel_t_day, -- Extra fuel on a running day at the recent load, in tonnes. It is estimated from the engine model, and null where there is no basis.
    round(low, 4) AS extra_fuel_t_day_low, -- The low end of its range.
    round(high, 4) AS extra_fuel_t_day_high, -- The high end.
    round(likely * price, 2) AS extra_cost_day, -- What that fuel costs. Null without fuel_price_per_t.
    round(low * price, 2) AS extra_cost_day_low, -- The low end of its range.
    round(high * price, 2) AS extra_cost_day_high, -- The high end.
    currency
FROM tonnes CROSS JOIN work.fuel_price;
