"""The mathematics: no Dagster, no DuckDB."""
