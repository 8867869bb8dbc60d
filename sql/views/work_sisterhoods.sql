-- One row per engine. Sisters have the same rating, and the same type or none.
CREATE OR REPLACE VIEW work.sisterhoods AS
WITH named AS (
    SELECT vessel_id, engine_id,
        concat_ws(
            ' ', engine_type, cylinders, mcr_power_kw, mcr_speed_rpm, strokes, constant_speed, turbochargers
        ) AS sisterhood
    FROM engines
)
SELECT
    vessel_id,
    engine_id,
    sisterhood, -- What its sisters share.
    count(*) OVER (PARTITION BY sisterhood) - 1 AS sisters -- How many sisters it has: engines of its type and rating.
FROM named;
