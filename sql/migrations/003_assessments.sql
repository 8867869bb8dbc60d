-- Format 3 stores each day's assessment, and the view engine_status derives its status. These rows serve until the
-- day is computed again.
CREATE OR REPLACE TABLE work.engine_days AS
SELECT
    * EXCLUDE (status, alert_severity),
    CASE
        WHEN status <> 'not_assessed' THEN 'sufficient'
        WHEN reason = 'no data' THEN 'no_data'
        WHEN reason = 'engine stopped' THEN 'stopped'
        WHEN reason = 'manoeuvring or idling only' THEN 'idling'
        WHEN reason = 'still learning its baseline' THEN 'learning'
        ELSE 'tests_skipped'
    END AS assessment
FROM work.engine_days;
