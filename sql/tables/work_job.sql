-- One row per fact that the job keeps about itself, such as the format version.
CREATE TABLE work.job (
    key VARCHAR NOT NULL, -- What the fact is.
    value VARCHAR -- The fact.
);
