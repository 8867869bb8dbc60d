-- One row per inbox file ever seen. A file that was rewritten counts the rows that its earlier versions still have.
CREATE OR REPLACE VIEW files AS
WITH disagreements AS (
    SELECT file_id, winner_id, count(DISTINCT day) AS days, min(day) AS since
    FROM work.conflicts
    GROUP BY file_id, winner_id
),

remarks AS (
    SELECT d.file_id, true AS is_serious,
        format('Its values differ from those of {{}} on {{}} day(s) from {{}}, and that file is used.', path, days, since)
            AS remark
    FROM disagreements AS d JOIN work.files AS winner ON winner.file_id = d.winner_id
    UNION ALL
    SELECT winner_id, false, format('It overrules other values in {{}}.', path)
    FROM disagreements JOIN work.files USING (file_id)
    UNION ALL
    SELECT restated_by, false,
        format('It withdrew {{:,}} row(s) of its earlier versions, dated {{}} to {{}}. ',
            count(DISTINCT ts), min(ts)::DATE, max(ts)::DATE) || '`watchkeeper forget` of this file brings them back.'
    FROM work.withdrawn_readings
    WHERE restated_by IN (SELECT file_id FROM work.files WHERE is_latest)
    GROUP BY restated_by
    UNION ALL
    SELECT file_id, true,
        format('Set aside: rows dated {{}} to {{}}, so far from the ship''s others that its clock was likely wrong. ',
            first_day, last_day) || 'If those dates are right, state them as the vessel''s `history` in fleet.toml.'
    FROM work.files JOIN work.wrong_clocks USING (vessel_id)
    -- Wrong dates lie far from the rest, so they are a file's first or its last.
    WHERE first_reading::DATE BETWEEN first_day AND last_day OR last_reading::DATE BETWEEN first_day AND last_day
    UNION ALL
    SELECT DISTINCT file_id, true,
        format('Its rows up to {{}} lie ahead of all other data, so they do not move the report''s day. ', d.day)
            || 'Correct their dates. If those are right, the rows count once more data follows, or with `--through`.'
    FROM work.files AS f JOIN work.dated_days AS d ON d.vessel_id = f.vessel_id AND d.day = f.last_reading::DATE
    WHERE d.day >= (SELECT max(value)::DATE FROM work.job WHERE key = 'first_unconfirmed_day')
        AND d.day > (SELECT max(value)::DATE FROM work.job WHERE key = 'horizon')
    UNION ALL
    SELECT file_id, false, 'The map has changed, but the file is gone, so its rows stay as they were landed.'
    FROM work.files
    WHERE map_changed
),

remarked AS (
    SELECT path, bool_or(is_serious AND is_latest) AS is_serious,
        array_to_string(list_sort(list(DISTINCT remark))[:5], ' ') AS remark
    FROM remarks JOIN work.files USING (file_id)
    GROUP BY path
),

versions AS (
    SELECT path, sum(row_count)::BIGINT AS row_count, sum(rows_read)::BIGINT AS rows_read,
        min(first_reading) AS first_reading, max(last_reading) AS last_reading, bool_or(map_changed) AS map_changed
    FROM work.files
    GROUP BY path
)
SELECT
    vessel_id,
    path,
    status, -- landed, rejected or forgotten. Rows from a file's earlier versions are kept.
    versions.row_count, -- Rows of readings that the file gave: one for each distinct time.
    nullif(concat_ws(' ', message, remark), '') AS message,
    versions.rows_read,
    versions.first_reading, -- Its earliest time, in UTC.
    versions.last_reading, -- Its latest time, in UTC.
    in_inbox,
    versions.map_changed,
    read_at,
    status = 'landed' AND (needs_attention OR coalesce(is_serious, false)) AS needs_attention
FROM work.files AS latest JOIN versions USING (path) LEFT JOIN remarked USING (path)
QUALIFY row_number() OVER (PARTITION BY path ORDER BY is_latest DESC, read_at DESC) = 1;
