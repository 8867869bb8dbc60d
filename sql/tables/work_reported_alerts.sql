-- One row per alert, as it stood when a report day was first published, for the last two such days.
CREATE TABLE work.reported_alerts (
    report_day DATE NOT NULL,
    alert_id VARCHAR, -- Null in a row that only marks the day.
    vessel_id VARCHAR,
    engine_id VARCHAR,
    component VARCHAR,
    fault VARCHAR,
    cause VARCHAR,
    severity VARCHAR,
    opened_on DATE,
    closed_on DATE, -- The day on which it closed, or null while it is open.
    worsened_on DATE -- The last day on which a new gross event came on top of it.
);
