"""Great Expectations suites, and their verdicts as frames."""
