"""A view returns its own file's rows when it is opened directly, attached, or attached beside another warehouse."""

import os
import pickle
import subprocess
import sys
import tarfile

import duckdb
import polars as pl
import pytest

from fleets import ROOT, assert_same_results, query
from watchkeeper.warehouse.migrating import migrate
from watchkeeper.warehouse.views import create_views

# Arguments: the database to open, the file to attach as `w` or an empty string, and the views to read.
CLIENT_SCRIPT = """import duckdb, pickle, sys
database, attached, *views = sys.argv[1:]
connection = duckdb.connect(database, read_only=database != ":memory:")
if attached:
    connection.execute(f"ATTACH '{attached}' AS w (READ_ONLY)")
prefix = "w." if attached else ""
tables = {name: connection.sql(f"FROM {prefix}{name} ORDER BY ALL").pl() for name in views}
sys.stdout.buffer.write(pickle.dumps((duckdb.__version__, tables)))"""
OLD_CLIENT = pytest.param(
    "1",
    marks=pytest.mark.skipif(
        "OLD_DUCKDB" not in os.environ, reason="OLD_DUCKDB names no directory with DuckDB 1.x; `make test` sets it"
    ),
)


def read_views(major_version, database, attached, views):
    environment = os.environ | ({"PYTHONPATH": os.environ["OLD_DUCKDB"]} if major_version == "1" else {})
    command = [sys.executable, "-c", CLIENT_SCRIPT, database, attached, *views]
    client = subprocess.run(command, env=environment, capture_output=True, check=False)
    assert client.returncode == 0, client.stderr.decode()
    version, tables = pickle.loads(client.stdout)
    assert version.split(".")[0] == major_version
    # The order within a list that an aggregate builds is not defined.
    return {name: rows.with_columns(pl.selectors.list().list.sort()) for name, rows in tables.items()}


@pytest.fixture(scope="module")
def stored_fleets(tmp_path_factory):
    """The directories of two fleets with different rows, each with a warehouse in the current format."""
    directories = []
    for number in (2, 1):
        directory = tmp_path_factory.mktemp("attached")
        with tarfile.open(ROOT / f"tests/released/format-{number}.tar.xz") as archive:
            archive.extract("warehouse.duckdb", directory / "old", filter="data")
        migrate(directory / "old/warehouse.duckdb", directory / "warehouse.duckdb")
        directories.append(directory)
    return directories


@pytest.mark.parametrize("major_version", ["2", OLD_CLIENT])
def test_every_view_returns_its_own_rows_when_attached(stored_fleets, major_version):
    warehouse, other_warehouse = (directory / "warehouse.duckdb" for directory in stored_fleets)
    views = query(stored_fleets[0], "SELECT schema_name || '.' || view_name FROM duckdb_views() WHERE NOT internal")
    views = [name for name in views.to_series() if major_version != "1" or name.startswith("main.")]
    expected = read_views(major_version, warehouse, "", views)
    assert (expected["main.alerts"].height, expected["main.fleet_status"].height) == (5, 2)
    for default_database in (":memory:", other_warehouse):
        assert_same_results(read_views(major_version, default_database, warehouse, views), expected)


@pytest.mark.parametrize("major_version", ["2", OLD_CLIENT])
def test_any_form_of_table_reference_resolves_in_the_attached_file(tmp_path, major_version):
    queries = {
        "outer_view": "WITH numbers AS (SELECT 0 AS n) SELECT total.n + s.n FROM work.total, numbers, work.total s",
        "work.total": "-- in °C\nSELECT n + (SELECT max(n) FROM inner_view) AS n FROM work.shadowing -- comment\n",
        "work.shadowing": 'WITH numbers AS (FROM "numbers") FROM numbers SEMI JOIN work.recursion USING (n)',
        "work.recursion": "WITH RECURSIVE r AS (FROM numbers UNION SELECT n - 1 FROM r WHERE n > 0) FROM r",
        "inner_view": "SELECT numbers.n FROM numbers",
    }
    for name, value in (("first", 1), ("second", 10)):
        with duckdb.connect(tmp_path / name, config={"storage_compatibility_version": "v1.0.0"}) as connection:
            connection.execute(f"CREATE SCHEMA work; CREATE TABLE numbers AS SELECT {value} AS n")
            create_views(
                connection, {view: f"CREATE OR REPLACE VIEW {view} AS {sql};" for view, sql in queries.items()}
            )
    assert read_views(major_version, tmp_path / "second", tmp_path / "first", ["outer_view"])["outer_view"].item() == 4
