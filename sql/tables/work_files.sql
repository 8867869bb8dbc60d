-- One row per version of an inbox file: the latest under each path, and earlier ones whose rows are stored or can be restored.
CREATE TABLE work.files (
    file_id INTEGER NOT NULL, -- The key by which landed rows name their file.
    vessel_id VARCHAR NOT NULL,
    path VARCHAR NOT NULL, -- The file's path in the fleet folder.
    is_latest BOOLEAN NOT NULL, -- Whether it is the last version seen under that path.
    status VARCHAR NOT NULL, -- landed, rejected or forgotten. Rows from a file's earlier versions are kept.
    row_count BIGINT NOT NULL, -- Rows of readings that the file gave: one for each distinct time.
    rows_read BIGINT NOT NULL, -- Its lines below the header, or its records. The rest are in data_quality.
    message VARCHAR, -- Why it was rejected, what was set aside, and which files disagree with it.
    needs_attention BOOLEAN NOT NULL, -- Whether it landed, but with a message that its sender should hear.
    first_reading TIMESTAMP, -- Its earliest time, in UTC.
    last_reading TIMESTAMP, -- Its latest time, in UTC.
    in_inbox BOOLEAN NOT NULL, -- Whether the file is still there. Its rows stay either way.
    arrived_at TIMESTAMP NOT NULL, -- When it was first read, in UTC.
    read_at TIMESTAMP NOT NULL, -- When it was last read, in UTC.
    is_channel_list BOOLEAN NOT NULL, -- Whether it is an ISO 19848 channel list.
    signature VARCHAR NOT NULL, -- Its size and times of change when it was last looked at.
    content VARCHAR, -- A digest of its bytes, or null if it has not been read since format 1.
    reader INTEGER NOT NULL, -- The version of the code that read it.
    map VARCHAR, -- A digest of the map that it was read with, or null where format 1 left that unknown.
    map_changed BOOLEAN NOT NULL -- Whether the map has changed since, and the file is no longer there to read.
);
