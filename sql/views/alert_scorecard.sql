-- One row per kind of alert: how many there have been, and how they turned out.
CREATE OR REPLACE VIEW alert_scorecard AS
SELECT
    fault,
    count(*) AS alerts, -- How many, open or closed.
    count(*) FILTER (WHERE outcome = 'confirmed') AS confirmed, -- Those that were right.
    count(*) FILTER (WHERE outcome = 'false_alarm') AS false_alarms, -- Those with nothing behind them.
    count(*) FILTER (WHERE outcome = 'sensor_fault') AS sensor_faults, -- Those that came of a bad sensor.
    count(*) - count(outcome) AS no_outcome, -- Those of which nobody has said.
    round(confirmed / nullif(count(outcome), 0), 3) AS share_right -- The confirmed, as a share of those with an outcome.
FROM alerts
GROUP BY fault
ORDER BY fault;
