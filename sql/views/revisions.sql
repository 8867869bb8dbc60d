-- One row per vessel, day and time that late data, an event or a setting changed a status already published.
CREATE OR REPLACE VIEW revisions AS
SELECT
    vessel_id,
    day,
    lag(status) OVER versions AS was_status, -- The status published before.
    lag(reason) OVER versions AS was_reason, -- The reason given with it.
    status, -- The status that replaced it.
    reason, -- The reason given with that.
    reported_at,
    report_day
FROM reported
WINDOW versions AS (PARTITION BY vessel_id, day ORDER BY reported_at)
QUALIFY was_status IS NOT NULL;
