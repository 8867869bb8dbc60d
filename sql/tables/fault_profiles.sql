-- One row per profile and step: how a probability climbs as all cylinders and the failing faults' tests go from normal to failed.
CREATE TABLE fault_profiles (
    level VARCHAR NOT NULL, -- system for the ten failure modes, or fault for the five faults.
    profile VARCHAR NOT NULL, -- The curve's name.
    fault VARCHAR NOT NULL,
    failing VARCHAR NOT NULL, -- The faults whose tests fail.
    progress DOUBLE NOT NULL, -- 0 is normal, and 1 is hard evidence of failure.
    probability DOUBLE NOT NULL -- The chance of the system or fault.
);
