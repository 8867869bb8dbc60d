-- One row per engine, on its latest day under way: what it is judged against, and how far it has got with its own baseline.
CREATE OR REPLACE VIEW baselines AS
WITH latest AS (
    SELECT vessel_id, engine_id, max(day) AS day FROM vessel_days WHERE steady_hours > 0 GROUP BY vessel_id, engine_id
),

learning AS (
    SELECT vessel_id, engine_id,
        max(days) FILTER (WHERE NOT held) AS days_learnt,
        max(ends_on) FILTER (WHERE NOT held) AS ends_on,
        list_sort(list(DISTINCT signal) FILTER (WHERE held)) AS held_signals
    FROM work.learning JOIN latest USING (vessel_id, engine_id, day)
    GROUP BY vessel_id, engine_id
),

fitted AS (
    SELECT vessel_id, engine_id, min(trained_from) AS learnt_from,
        list_sort(list(DISTINCT signal) FILTER (WHERE baseline_drift IS NOT NULL)) AS drifting_signals
    FROM model_fits JOIN latest USING (vessel_id, engine_id, day)
    GROUP BY vessel_id, engine_id
),

judged AS (
    SELECT vessel_id, engine_id, bool_or(basis = 'shop test') AS by_shop_test,
        bool_or(basis = 'earlier days') AS by_earlier_days
    FROM ewma_flags JOIN latest USING (vessel_id, engine_id, day)
    GROUP BY vessel_id, engine_id
),

standing AS (
    SELECT vessel_id, engine_id,
        list({{'signal': signal, 'cylinder': cylinder, 'level': round(level, 1)}} ORDER BY signal, cylinder) AS standing_levels
    FROM work.standing_levels JOIN latest USING (vessel_id, engine_id, day)
    GROUP BY vessel_id, engine_id
)
SELECT
    vessel_id,
    engine_id,
    day,
    CASE
        WHEN learnt_from IS NOT NULL THEN CASE WHEN by_shop_test THEN 'baseline and shop test' ELSE 'baseline' END
        WHEN by_shop_test THEN 'shop test'
        WHEN by_earlier_days THEN 'earlier days'
        ELSE 'limits'
    END AS reference, -- baseline, shop test, baseline and shop test, earlier days while it is judged provisionally, or limits where only the limit check applies yet.
    shop_test,
    learnt_from, -- The first day of its own baseline, once that is in use.
    days_learnt, -- Days at sea in a baseline that is still being gathered. Null where none is.
    CASE WHEN days_learnt IS NOT NULL AND ends_on IS NULL THEN 30 END AS days_needed, -- Of how many, unless it ends on a stated day.
    ends_on,
    held_signals, -- The signals whose baseline is put off, as they look unsound.
    drifting_signals, -- Those that stepped or drifted towards a fault during their baseline.
    standing_levels -- The signal, cylinder and level of each that has been past a rule of thumb since its first days.
FROM engines
LEFT JOIN latest USING (vessel_id, engine_id)
LEFT JOIN learning USING (vessel_id, engine_id)
LEFT JOIN fitted USING (vessel_id, engine_id)
LEFT JOIN judged USING (vessel_id, engine_id)
LEFT JOIN standing USING (vessel_id, engine_id);
