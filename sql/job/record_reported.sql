-- Keeps each status that is new, or differs from the one last published for its day.
INSERT INTO reported
WITH latest AS (
    SELECT vessel_id, day, arg_max(status, reported_at) AS status, arg_max(reason, reported_at) AS reason
    FROM reported
    GROUP BY vessel_id, day
)
SELECT vessel_id, day, status, reason, $1, $2
FROM vessel_status ANTI JOIN latest USING (vessel_id, day, status, reason)
ORDER BY vessel_id, day;
