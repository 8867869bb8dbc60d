"""The job's stages: each reads the warehouse, calls a pure function and writes."""
