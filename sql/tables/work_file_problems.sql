-- One row per file, day, channel and problem found while landing.
CREATE TABLE work.file_problems (
    file_id INTEGER NOT NULL,
    engine_id VARCHAR, -- The engine, or null for a line that belongs to no one engine.
    day DATE,
    channel VARCHAR NOT NULL, -- The channel, or all where whole rows are concerned.
    problem VARCHAR NOT NULL, -- Why the rows or cells were set aside. docs/inputs.md lists the reasons.
    row_count BIGINT NOT NULL, -- How many rows, or cells of that channel.
    restated_by INTEGER -- The later version of the file that counts these rows instead, if any.
);
