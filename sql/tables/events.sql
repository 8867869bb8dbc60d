-- One row per line of events.csv, as it last read without error.
CREATE TABLE events (
    vessel_id VARCHAR NOT NULL,
    day DATE NOT NULL, -- The event's date.
    event VARCHAR NOT NULL, -- maintenance, rebaseline, exclude or opportunity, or a decision on an alert: acknowledge, confirmed, false_alarm, sensor_fault or defer.
    component VARCHAR NOT NULL, -- engine, or a component or channel of docs/catalogue.md.
    note VARCHAR NOT NULL, -- What its author wrote.
    until DATE, -- The last day of an exclusion, a new baseline or an opportunity, or the day on which a deferred alert returns.
    engine_id VARCHAR, -- The engine, or null for all of the vessel's.
    author VARCHAR, -- Who wrote it: the column `by`.
    alert_fault VARCHAR, -- Which of its component's alerts a decision is on, or null for any: the column `fault`.
    position INTEGER, -- Its place in the file.
    read_through DATE, -- The report's day when it was first read.
    seen_opened_on DATE, -- For a decision, the first day of its alert as that then stood. Late data may have moved it since.
    seen_through DATE, -- That alert's last day then.
    seen_severity VARCHAR -- Its severity on the decision's date, as it then stood.
);
