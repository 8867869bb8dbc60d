-- One row per alert that has any decision: what people have made of it.
CREATE OR REPLACE VIEW work.decided AS
WITH decided AS (
    SELECT alert_id,
        arg_max(d, (day, position)) FILTER (WHERE stands) AS latest,
        arg_max(d, (day, position)) FILTER (WHERE stands AND event = 'acknowledge') AS seen,
        arg_max(d, (day, position)) FILTER (WHERE stands AND event <> 'acknowledge') AS ruling,
        arg_max(event, (day, position)) FILTER (WHERE event NOT IN ('acknowledge', 'defer')) AS outcome
    FROM work.decisions AS d
    GROUP BY alert_id
)
SELECT
    alert_id,
    seen.day AS acknowledged_on, -- The date of its latest acknowledgement. Null again once it escalates or worsens.
    seen.note AS acknowledgement, -- That event's note.
    outcome, -- confirmed, false_alarm or sensor_fault, whichever was said last.
    latest.event AS decision, -- Its latest decision of any kind, unless it has escalated or worsened since.
    latest.day AS decided_on, -- That decision's date.
    latest.author AS decided_by, -- Who made it.
    latest.note AS decision_note, -- Its note.
    CASE WHEN ruling.event = 'defer' THEN ruling.until END AS deferred_until, -- The day on which it returns to the action list.
    CASE WHEN ruling.event IN ('false_alarm', 'sensor_fault') THEN ruling.day END AS dismissed_on -- The day from which it counts in no status.
FROM decided;
