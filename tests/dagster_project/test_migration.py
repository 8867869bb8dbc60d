"""What a release stored opens whole. The scripts in `tests/released/` say what each stored fleet holds."""

import shutil
import tarfile
from dataclasses import replace

import duckdb
import pytest
from polars.testing import assert_frame_equal

from fleets import ROOT, cli, query
from watchkeeper import job, journal
from watchkeeper.folder import Folder
from watchkeeper.sql import scripts
from watchkeeper.stages import graph
from watchkeeper.warehouse import migrating
from watchkeeper.warehouse.database import open_warehouse

KEPT = ["readings", "cylinder_readings", "events", "cnn_models", "files", "vessels", "reported", "revisions"]
COLUMNS = "SELECT schema_name, table_name, column_name, data_type, is_nullable FROM duckdb_columns() WHERE NOT internal"


def extract_fleet(directory, format_number):
    with tarfile.open(ROOT / f"tests/released/format-{format_number}.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory


@pytest.fixture
def stored(tmp_path):
    return extract_fleet(tmp_path, 1)


def with_private_copy(folder):
    Folder(folder).private.mkdir()
    shutil.copyfile(folder / "warehouse.duckdb", Folder(folder).database)
    return folder


def test_format_1_opens_whole_with_its_inbox_emptied(stored, backfilled):
    old = {table: query(stored, f"FROM {table} ORDER BY ALL") for table in KEPT}
    columns, status = (
        set(query(stored, COLUMNS).rows()),
        query(stored, "SELECT vessel_id, day, status FROM vessel_status"),
    )
    alert = "SELECT alert_id, severity, opened_on, acknowledged_on, acknowledgement FROM open_alerts"
    [acknowledged] = query(stored, alert).rows()
    assert acknowledged[-1] == "Seen"
    assert all(rows.height for rows in old.values())

    assert cli("run", with_private_copy(stored)).exit_code == 0
    for table, rows in old.items():
        assert set(query(stored, f"FROM {table}").select(rows.columns).rows()) >= set(rows.rows()), table
        assert table in ("reported", "revisions") or query(stored, f"FROM {table}").height == rows.height
    assert query(stored, alert).rows() == [acknowledged]
    assert set(query(stored, "SELECT vessel_id, day, status FROM vessel_status").rows()) == set(status.rows())
    assert not query(stored, "SELECT bool_or(map_changed) FROM files").item()
    now = set(query(stored, COLUMNS).rows())
    assert {each[:4] for each in columns if each[0] == "main"} <= {each[:4] for each in now}
    assert {each for each in set(query(backfilled, COLUMNS).rows()) - now if "exhaust_temp" not in each[2]} == set()


@pytest.mark.parametrize("format_number", [1, 2])
def test_a_migration_keeps_every_row_of_the_tables_that_cannot_be_recomputed(tmp_path, format_number):
    old_directory, new_directory = extract_fleet(tmp_path / "old", format_number), tmp_path
    migrating.migrate(old_directory / "warehouse.duckdb", new_directory / "warehouse.duckdb")
    for table in (*KEPT, "work.readings", "work.overlaps", "work.file_problems", "alert_days"):
        expected = query(old_directory, f"FROM {table}")
        actual = query(new_directory, f"FROM {table}").select(expected.columns)
        assert_frame_equal(actual, expected, check_row_order=False)


def test_format_2_opens_whole_with_its_inbox_emptied(tmp_path):
    directory = extract_fleet(tmp_path, 2)
    queries = {table: f"FROM {table}" for table in ("readings", "cylinder_readings", "files", "events", "engines")}
    queries["alerts"] = """SELECT vessel_id, engine_id, component, acknowledged_on, acknowledgement,
        outcome, decision, decided_on, decided_by, decision_note, deferred_until FROM alerts"""
    expected = {name: query(directory, sql) for name, sql in queries.items()}
    reported = query(directory, "FROM reported")
    assert set(expected["alerts"]["decision"]) == {"acknowledge", "defer", "sensor_fault", "confirmed", None}

    # The alerts' ids survive the migration. The run then recomputes them, and an alert may open a day sooner.
    alert_ids = query(directory, "SELECT alert_id FROM alerts")["alert_id"]
    assert all(each in cli("sql", directory, "SELECT alert_id FROM alerts", "--csv").output for each in alert_ids)
    assert cli("run", with_private_copy(directory)).exit_code == 0
    for name, rows in expected.items():
        assert_frame_equal(query(directory, queries[name]).select(rows.columns), rows, check_row_order=False)
    assert set(query(directory, "FROM reported").select(reported.columns).rows()) >= set(reported.rows())
    assert query(directory, "FROM engine_status WHERE stale").is_empty()

    # The stored file has two versions, and the earlier one still has its first 400 rows.
    forgotten, _ = job.forget(directory, "inbox/aurora/2025-02.csv")
    assert (forgotten.rows_left, forgotten.restored_row_count) == (400, 0)


def test_a_release_recomputes_only_the_stages_whose_version_changed(fleet, monkeypatch):
    job.run(fleet)
    monkeypatch.setitem(graph.STAGES, "diagnosis", replace(graph.STAGES["diagnosis"], version=99))
    job.run(fleet)
    *_, (last_run, _) = journal.entries_from(Folder(fleet), 0)
    assert set(last_run.days) == {"diagnosis", "alerts", journal.PUBLICATION}


def test_before_any_run_the_old_warehouse_answers_and_is_left_as_it_is(stored):
    before = (stored / "warehouse.duckdb").read_bytes()
    assert "MV Aurora" in cli("sql", stored, "attention").output
    explained = cli("explain", stored, "aurora").output
    assert ("Cylinder 2 running hot" in explained, "nan" in explained) == (True, False)
    assert (stored / "warehouse.duckdb").read_bytes() == before
    migrating.migrate(stored / "warehouse.duckdb", stored / "new.duckdb")
    with duckdb.connect(stored / "new.duckdb", read_only=True) as migrated:
        answered = {name for name, each in scripts("examples").items() if migrated.sql(each.text).fetchall()}
    assert answered >= {"attention", "why", "running_hours", "as_reported", "silent_ships"}


def test_a_migration_that_fails_changes_nothing(stored, monkeypatch):
    database = Folder(with_private_copy(stored)).database
    readings = query(stored, "FROM work.readings").height
    monkeypatch.setattr(migrating, "_pour", lambda *given: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        job.run(stored)
    with duckdb.connect(database, read_only=True) as connection:
        assert connection.sql("SELECT value FROM work.job WHERE key = 'format'").fetchall() == [("1",)]
    monkeypatch.undo()
    database.unlink()  # the published copy alone is enough
    with open_warehouse(Folder(stored)) as warehouse:
        assert warehouse.value("SELECT count(*) FROM readings WHERE engine_id = 'main'") == readings
