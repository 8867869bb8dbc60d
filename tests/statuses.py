"""Runs the view `engine_status` on one engine's rows, without a warehouse."""

from datetime import date

import duckdb
import polars as pl

from watchkeeper.sql import scripts

ENGINE_KEY = {"vessel_id": pl.lit("a"), "engine_id": pl.lit("main")}


def query_engine_status(engine_days, alert_days, dismissed_on: date | None = None):
    """`engine_days` is from `assess_days`, and `alert_days` is a list of `AlertDay`. `dismissed_on` is for them all."""
    tables, views = scripts("tables"), scripts("views")
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("CREATE SCHEMA work")
        for script in (tables["alert_days"], tables["work_engine_days"], views["work_episodes"]):
            connection.execute(script.text)
        alerts = pl.DataFrame([vars(each) for each in alert_days], infer_schema_length=None)
        for table, rows in (("work.engine_days", engine_days), ("alert_days", alerts)):
            if rows.height:
                connection.register("new_rows", rows.with_columns(**ENGINE_KEY))
                connection.execute(f"INSERT INTO {table} BY NAME FROM new_rows")
        connection.execute(
            "CREATE TABLE work.decided AS SELECT alert_id, ?::DATE AS dismissed_on FROM work.episodes", [dismissed_on]
        )
        connection.execute(
            """CREATE TABLE work.standing AS
            SELECT vessel_id, engine_id, min(day) AS heard_from, max(day) AS horizon, max(day) AS current_through,
                NULL::VARCHAR AS failure
            FROM work.engine_days GROUP BY ALL"""
        )
        connection.execute(views["engine_status"].text)
        return connection.sql("FROM engine_status ORDER BY day").pl()
