-- Keeps with each new event what its author could see, before this run changes that.
UPDATE events
SET seen_opened_on = seen.opened_on, seen_through = seen.last_day, seen_severity = seen.severity
FROM (
    SELECT position, e.opened_on, last_day, severity
    FROM work.decisions AS d
    JOIN work.episodes AS e USING (alert_id)
    JOIN alert_days AS a ON a.alert_id = e.alert_id AND a.day = least(d.day, last_day)
    WHERE list_contains($1, position)
    QUALIFY row_number() OVER (PARTITION BY position ORDER BY severity DESC, e.opened_on) = 1
) AS seen
WHERE events.position = seen.position;
