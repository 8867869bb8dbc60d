"""Creating the tables and views of `sql/`, with a column for each channel and a comment on everything."""

from collections.abc import Collection
from functools import cache
from hashlib import sha256

import duckdb

from watchkeeper.sql import scripts
from watchkeeper.transforms.catalogue import CATALOGUE
from watchkeeper.transforms.channels import (
    LARGEST,
    STANDARD_CHANNELS,
    Engine,
    channel_name,
    signal_label,
    unit_of,
)
from watchkeeper.warehouse.connection import FORMAT
from watchkeeper.warehouse.views import create_views

EXHAUST_CHANNELS = LARGEST.exhaust_channels
# A column without a comment of its own takes that of its namesake in the first of these tables to have one.
_DESCRIBED_FIRST = [
    "vessels",
    "engines",
    "vessel_days",
    "work_readings",
    "alert_days",
    "model_fits",
    "work_engine_days",
]


def create_tables(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("CREATE SCHEMA work")
    for script in scripts("tables").values():
        connection.execute(script.text)
    connection.execute("INSERT INTO work.job VALUES ('format', ?)", [FORMAT])


@cache
def digest() -> str:
    texts = [script.text for folder in ("tables", "views") for script in scripts(folder).values()]
    return sha256(repr(texts).encode()).hexdigest()


def refresh(connection: duckdb.DuckDBPyConnection, channels: Collection[str]) -> None:
    """Add the channels' columns, and make the views and comments anew. No column is ever dropped."""
    wanted = {*Engine(1, 1, 1).channels, *channels}
    for name in [*(each for each in STANDARD_CHANNELS if each in wanted), *sorted(wanted - STANDARD_CHANNELS.keys())]:
        for table in (
            "work.readings",
            "work.overlaps",
            "work.withdrawn_readings",
            "steady_readings",
            "work.rapid_changes",
        ):
            connection.execute(f'ALTER TABLE {table} ADD COLUMN IF NOT EXISTS "{name}" DOUBLE')
        if name in EXHAUST_CHANNELS:
            connection.execute(f'ALTER TABLE work.steady_exhaust ADD COLUMN IF NOT EXISTS "{name}" FLOAT')
    columns = connection.table("work.readings").columns
    exhaust = [name for name in EXHAUST_CHANNELS if name in columns]
    # A view may name a kind of channel in braces, for the columns of all its turbochargers.
    lists = {
        kind: [name for n in LARGEST.numbers("turbocharger") if (name := channel_name(kind, n)) in columns]
        for kind in filter(CATALOGUE.is_per_turbocharger, CATALOGUE.channels)
    }
    lists |= {"exhaust_channels": exhaust, "cylinders": [str(EXHAUST_CHANNELS.index(name) + 1) for name in exhaust]}
    placeholders = {name: ", ".join(each) for name, each in lists.items()}
    views = {script.creates[1]: script.text.format_map(placeholders) for script in scripts("views").values()}
    create_views(connection, views)
    _comment(connection)


def _comment(connection: duckdb.DuckDBPyConnection) -> None:
    tables, views = scripts("tables"), scripts("views")
    usual: dict[str, str] = {}
    for script in [*(tables[name] for name in _DESCRIBED_FIRST), *tables.values(), *views.values()]:
        usual = script.column_comments | usual
    statements = []
    for script in [*tables.values(), *views.values()]:
        kind, name = script.creates
        comments = usual | script.column_comments
        statements.append(f"COMMENT ON {kind} {name} IS {quoted(script.summary)}")
        for column in connection.sql(f"FROM {name}").columns:
            statements.append(
                f'COMMENT ON COLUMN {name}."{column}" IS {quoted(comments.get(column) or _channel(column))}'
            )
    connection.execute(";".join(statements))


def _channel(name: str) -> str:
    if not unit_of(name):
        raise ValueError(f"The column {name} has no comment in sql/.")
    return f"{signal_label(name).capitalize()}, in {unit_of(name)}{', gauge' * name.endswith('_bar')}."


def quoted(text: str) -> str:
    return str(duckdb.ConstantExpression(text))
