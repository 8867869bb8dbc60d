-- One row per engine: its last 30 days at sea against the median of its sisters, ISO-corrected and at equal load.
CREATE OR REPLACE VIEW sister_comparison AS
WITH figures AS (
    SELECT vessel_id, engine_id, max(hours) AS hours, sqrt(sum(greatest(badness, 0) ** 2)) AS score,
        max(badness) > 3 AS is_clear, string_agg(words, ', ' ORDER BY badness DESC) FILTER (WHERE badness > 2) AS worse,
        any_value(difference) FILTER (WHERE figure = 'exhaust_temp') AS exhaust_temp_c,
        any_value(difference) FILTER (WHERE figure = 'scav_air_pressure') AS scav_air_pressure_pct,
        any_value(difference) FILTER (WHERE figure = 'turbocharger_speed') AS turbocharger_speed_pct,
        any_value(difference) FILTER (WHERE figure = 'air_cooler_pressure_drop') AS air_cooler_pressure_drop_pct,
        any_value(difference) FILTER (WHERE figure = 'air_cooler_temp_difference') AS air_cooler_temp_difference_pct,
        any_value(difference) FILTER (WHERE figure = 'air_filter_pressure_drop') AS air_filter_pressure_drop_pct,
        any_value(difference) FILTER (WHERE figure = 'fuel_consumption') AS fuel_consumption_pct
    FROM work.sister_figures
    GROUP BY vessel_id, engine_id
)
SELECT
    vessel_id,
    engine_id,
    name,
    engine,
    engine_type,
    sisters,
    round(hours)::INTEGER AS hours, -- The hours compared, at loads that some sister shares.
    exhaust_temp_c, -- Mean exhaust temperature, in °C above the sisters'.
    scav_air_pressure_pct, -- Scavenge pressure, in percent above the sisters'.
    turbocharger_speed_pct, -- Turbocharger speed, likewise.
    air_cooler_pressure_drop_pct, -- The air cooler's pressure drop, likewise.
    air_cooler_temp_difference_pct, -- Its temperature difference, likewise.
    air_filter_pressure_drop_pct, -- The air filter's pressure drop, likewise.
    fuel_consumption_pct, -- Fuel per kWh, likewise.
    round(score, 1) AS score, -- How far its figures together lean towards a fault, in the spreads of sound sisters.
    CASE WHEN score IS NOT NULL THEN rank() OVER (PARTITION BY sisterhood ORDER BY score DESC NULLS LAST) END AS rank, -- 1 is the worst of its sisters.
    CASE
        WHEN sisters = 0 THEN 'No sister to compare with'
        WHEN score IS NULL THEN 'Not compared: it has no recent steady running at a load that a sister shares'
        ELSE concat(
            CASE WHEN is_clear THEN 'Worse' WHEN worse IS NOT NULL THEN 'A little worse' ELSE 'No worse' END,
            CASE WHEN sisters > 1 THEN ' than its sisters' ELSE ' than its sister' END,
            ': ' || worse
        )
    END AS verdict -- The same in words.
FROM engines
JOIN vessels USING (vessel_id)
JOIN work.sisterhoods USING (vessel_id, engine_id)
LEFT JOIN figures USING (vessel_id, engine_id)
ORDER BY sisterhood, rank NULLS LAST, vessel_id, engine_id;
