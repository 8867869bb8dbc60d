-- One row per engine and figure: its last 30 days at sea, since any work on its air path, against its sisters', in the same modes and 5% bands of load.
CREATE OR REPLACE VIEW work.sister_figures AS
-- Within a band, a figure goes as the load to its exponent. Sound sisters differ by about its spread, which is
-- a share, or else in °C, and has the sign of a fault.
WITH figures (figure, label, exponent, spread, is_share) AS (
    VALUES
        ('exhaust_temp', 'exhaust temperature', 0, 11, false),
        ('scav_air_pressure', 'scavenge pressure', 1.3, -0.035, true),
        ('turbocharger_speed', 'turbocharger speed', 0.6, -0.014, true),
        ('air_cooler_pressure_drop', 'air cooler pressure drop', 1, 0.08, true),
        ('air_cooler_temp_difference', 'air cooler temperature difference', 1, 0.13, true),
        ('air_filter_pressure_drop', 'air filter pressure drop', 1.5, 0.11, true),
        ('fuel_consumption', 'fuel per kWh', 0, 0.04, true)
),

recent AS (
    SELECT vessel_id, engine_id, day
    FROM vessel_days AS d
    WHERE steady_hours > 0 AND NOT EXISTS (
        FROM events AS e
        WHERE e.vessel_id = d.vessel_id AND coalesce(e.engine_id = d.engine_id, true) AND event = 'maintenance'
            AND regexp_matches(component, '^(engine|air_|turb|exhaust_duct)')
            AND e.day BETWEEN d.day AND (SELECT max(day) FROM vessel_days)
    )
    QUALIFY row_number() OVER (PARTITION BY vessel_id, engine_id ORDER BY day DESC) <= 30
),

-- Of several turbochargers, the worst speaks. The corrections are those of transforms/iso.py.
blocks AS (
    SELECT vessel_id, engine_id, coalesce(mode, '') AS mode, round(load_pct / 5) * 5 AS band, load_pct, minutes,
        iso_exhaust_temp_c AS exhaust_temp,
        iso_scav_air_pressure_bar AS scav_air_pressure,
        least({turbocharger_speed_rpm})
            * (1 - 1.68e-3 * coalesce(air_inlet_temp_c - 25, 0)) AS turbocharger_speed,
        greatest({air_cooler_pressure_drop_mmwc}) AS air_cooler_pressure_drop,
        greatest({air_cooler_temp_difference_c}) AS air_cooler_temp_difference,
        greatest({air_filter_pressure_drop_mmwc}) AS air_filter_pressure_drop,
        1000 * fuel_flow_kg_h / nullif(shaft_power_kw, 0) * coalesce(calorific_value_mj_kg / 42.7, 1)
            * (1 - 2e-4 * coalesce(air_inlet_temp_c - 25, 0) - 6e-4 * coalesce(cooling_water_inlet_temp_c - 25, 0))
            AS fuel_consumption
    FROM steady_readings
    JOIN (FROM recent ASOF LEFT JOIN calorific_values USING (vessel_id, engine_id, day)) USING (vessel_id, engine_id, day)
    WHERE steady AND load_pct > 20
),

banded AS (
    SELECT vessel_id, engine_id, mode, band, figure, sum(minutes) / 60 AS hours,
        sum(reading * minutes) / sum(pow(load_pct / band, exponent) * minutes) AS reading
    FROM blocks
    UNPIVOT (reading FOR figure IN (
        exhaust_temp, scav_air_pressure, turbocharger_speed, air_cooler_pressure_drop, air_cooler_temp_difference,
        air_filter_pressure_drop, fuel_consumption
    ))
    JOIN figures USING (figure)
    GROUP BY vessel_id, engine_id, mode, band, figure
    HAVING sum(minutes) >= 60
),

-- Which sisters share a band differs from one to the next, so each counts by how many there are.
beside AS (
    SELECT *, median(reading) OVER others AS theirs, least(hours, 24) * count(*) OVER others AS weight
    FROM banded JOIN work.sisterhoods USING (vessel_id, engine_id)
    WINDOW others AS (
        PARTITION BY sisterhood, mode, band, figure ORDER BY vessel_id, engine_id
        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW
    )
),

compared AS (
    SELECT vessel_id, engine_id, figure, label, spread, is_share, sum(hours) AS hours,
        sum(weight * CASE WHEN is_share THEN reading / theirs - 1 ELSE reading - theirs END) / sum(weight) AS difference
    FROM beside JOIN figures USING (figure)
    WHERE theirs > 0
    GROUP BY vessel_id, engine_id, figure, label, spread, is_share
)
SELECT
    vessel_id,
    engine_id,
    figure, -- What is compared.
    hours, -- The hours at loads that some sister shares.
    round(CASE WHEN is_share THEN 100 ELSE 1 END * difference, 1) AS difference, -- From the median of its sisters, in percent or °C.
    difference / spread AS badness, -- The same towards a fault, in the spreads of sound sisters.
    format(
        '{{}} {{:.0f}}{{}} {{}}', label, abs(CASE WHEN is_share THEN 100 ELSE 1 END * difference),
        CASE WHEN is_share THEN '%' ELSE ' °C' END, CASE WHEN difference > 0 THEN 'higher' ELSE 'lower' END
    ) AS words -- The same in words.
FROM compared;
