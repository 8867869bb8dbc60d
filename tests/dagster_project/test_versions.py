"""A new version of a file withdraws only the rows that it restates, and `forget` undoes it."""

import random
from datetime import datetime, timedelta
from itertools import accumulate
from pathlib import Path

import pytest

from fleets import ONE_SHIP, cli, fleet_with, landed, query
from watchkeeper.fleet import Fleet
from watchkeeper.session import open_session
from watchkeeper.stages.forgetting import forget

START, HOUR = datetime(2025, 1, 1), timedelta(hours=1)
CHANNELS = "shaft_speed_rpm,shaft_power_kw,exhaust_temp_1_c,exhaust_temp_2_c"
ROWS = f"SELECT ts, {CHANNELS} FROM work.readings"
COUNTS = """SELECT (SELECT sum(rows_read) FROM files), sum(row_count)
    FROM data_quality WHERE channel = 'all' AND problem <> 'wrong_clock'"""
MESSAGE = "SELECT message FROM files"
ZONED = ONE_SHIP + 'source = "s"\n[sources.s]\ntimezone = "+02:00"\n'


def build_values(index, revision=0):
    return 100 + index % 7, 6000 + index, 300 + index % 5 + revision, 310 + index % 3


def build_rows(indexes, revision=0, shift=timedelta(0)):
    """Return an hourly log's rows by time."""
    return {START + index * HOUR + shift: build_values(index, revision) for index in indexes}


def format_csv(rows):
    return f"timestamp,{CHANNELS}\n" + "".join(f"{ts},{','.join(map(str, rows[ts]))}\n" for ts in sorted(rows))


def index_by_time(frame):
    assert frame["ts"].is_unique().all()
    return {ts: tuple(values) for ts, *values in frame.rows()}


def land_export(directory, rows, settings=ONE_SHIP):
    """Overwrite `export.csv`, and return all stored rows."""
    return index_by_time(landed(fleet_with(directory, {"export.csv": format_csv(rows)}, settings), ROWS))


def forget_export(directory, path="inbox/a/export.csv", every_version=False):
    with open_session(Fleet.load(directory)) as session:
        forget(session, Path(path), every_version)
        return index_by_time(session.warehouse.query(ROWS))


def generate_exports(rng, times):
    """Yield each export's rows, whether its last line is cut short, and the times of the rows that it corrects."""
    end = 0

    def get_rows(indexes, revision=0):
        return {times[index]: build_values(index, revision) for index in indexes}

    while True:
        start, end = end, end + rng.randint(5, 14)
        window = range(max(start - rng.randint(0, 20), 0), end)
        match rng.choice(["rolling", "stray", "single", "corrected", "half", "misdated"] if start else ["rolling"]):
            case "rolling":
                yield get_rows(window), False, ()
            case "stray":
                yield get_rows([rng.randrange(start - 3), *range(start, end)]), False, ()
            case "single":
                yield get_rows([rng.randrange(start)], rng.randrange(2)), False, ()
            case "corrected":
                yield get_rows(window, rng.randint(1, 9)), False, ()
            case "half":
                yield get_rows(window[: rng.randint(4, len(window))]), True, ()
                yield get_rows(window), False, ()
            case "misdated":
                wrong = range(rng.randrange(start, end), end)
                misdated = {ts + timedelta(400): values for ts, values in get_rows(wrong).items()}
                yield get_rows(range(window[0], wrong[0])) | misdated, False, ()
                yield get_rows(window), False, misdated


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("gaps_minutes", [[10], [1440], [7, 60, 60, 200, 900]], ids=["regular", "slow", "irregular"])
def test_any_sequence_of_exports_keeps_every_row_that_was_not_restated(tmp_path, gaps_minutes, seed):
    rng = random.Random(f"{gaps_minutes}{seed}")
    times = list(accumulate((timedelta(minutes=rng.choice(gaps_minutes)) for _ in range(300)), initial=START))
    states = [{}]  # the expected rows after each version that is not forgotten
    for number, (rows, is_cut_short, misdated) in zip(range(12), generate_exports(rng, times), strict=False):
        # An empty column gives each export different bytes.
        header, *lines = format_csv(rows).splitlines()
        text = "".join([f"{header},export_{number}\n", *(f"{line},\n" for line in lines)])
        if is_cut_short:
            text, rows = text[:-12], dict(sorted(rows.items())[:-1])
        states.append({ts: values for ts, values in states[-1].items() if ts not in misdated} | rows)
        stored, counts = landed(fleet_with(tmp_path, {"export.csv": text}), ROWS, COUNTS)
        assert index_by_time(stored) == states[-1]
        rows_read, set_aside = counts.row(0)
        assert rows_read == len(states[-1]) + (set_aside or 0)
        if len(states) > 2 and not misdated and rng.random() < 0.2 and max(rows) < START + timedelta(400):
            states.pop()
            assert forget_export(tmp_path) == states[-1]
    for expected in states[-2::-1]:
        assert forget_export(tmp_path) == expected


def test_one_old_row_in_a_new_export_withdraws_nothing(tmp_path):
    land_export(tmp_path, build_rows(range(240)))
    assert land_export(tmp_path, build_rows([96, *range(240, 264)])) == build_rows(range(264))
    assert landed(tmp_path, MESSAGE).item() is None


def test_a_corrected_date_replaces_the_wrong_one_and_forget_undoes_it(tmp_path):
    history, misdated = build_rows(range(240)), build_rows(range(240, 264), shift=timedelta(31))
    fleet_with(tmp_path, {"history.csv": format_csv(history)})
    land_export(tmp_path, misdated)
    assert land_export(tmp_path, build_rows(range(240, 264))) == build_rows(range(264))
    message = landed(tmp_path, f"{MESSAGE} WHERE path LIKE '%export.csv'").item()
    assert "withdrew 24 row(s) of its earlier versions, dated 2025-02-11 to 2025-02-11" in message
    assert cli("run", tmp_path).exit_code == 0
    assert "Brought back 24 rows" in cli("forget", tmp_path, "inbox/a/export.csv").output
    assert index_by_time(query(tmp_path, ROWS)) == history | misdated


def test_a_rolling_export_stores_each_row_once(tmp_path):
    for night in range(4):
        land_export(tmp_path, build_rows(range(24 * night, 24 * night + 240)))
    counts = [f"SELECT count(*) FROM work.{table}" for table in ("overlaps", "withdrawn_readings", "resent_spans")]
    assert [each.item() for each in landed(tmp_path, *counts)] == [0, 0, 3]
    assert landed(tmp_path, "SELECT row_count, rows_read, message FROM files").rows() == [(312, 312, None)]


def test_forget_restores_the_lines_that_an_earlier_version_set_aside(tmp_path):
    landed(fleet_with(tmp_path, {"export.csv": format_csv(build_rows(range(24))) + "never,1,1,1,1\n"}))
    land_export(tmp_path, build_rows(range(25)))
    assert landed(tmp_path, COUNTS).row(0) == (25, None)
    forget_export(tmp_path)
    assert landed(tmp_path, COUNTS).row(0) == (25, 1)


def test_forgetting_returned_bytes_keeps_what_they_first_gave(tmp_path):
    first, second = build_rows(range(48)), build_rows(range(24, 72), revision=1)
    for rows in (first, second):
        land_export(tmp_path, rows)
    assert land_export(tmp_path, first) == second | first
    assert forget_export(tmp_path) == first | second


def test_a_correction_holds_when_its_file_is_archived_and_its_ship_renamed(tmp_path):
    misdated = build_rows(range(24)) | build_rows(range(24, 48), shift=timedelta(31))
    for rows in (misdated, build_rows(range(48))):
        land_export(tmp_path, rows)
    (tmp_path / "inbox/a/export.csv").rename(tmp_path / "inbox/a/archived.csv")
    fleet_with(tmp_path, {}, ONE_SHIP.replace("vessels.a", "vessels.b") + 'formerly = "a"')
    assert index_by_time(landed(tmp_path, ROWS)) == build_rows(range(48))
    assert forget_export(tmp_path, "inbox/a/archived.csv") == misdated
    assert landed(tmp_path, "SELECT DISTINCT vessel_id FROM readings").item() == "b"


def test_moving_a_file_to_its_own_ship_restores_the_rows_that_it_overwrote(tmp_path):
    settings = ONE_SHIP + ONE_SHIP.replace("vessels.a", "vessels.b")
    own, sister = build_rows(range(48)), build_rows(range(48), revision=9)
    for rows in (own, sister):
        land_export(tmp_path, rows, settings)
    (tmp_path / "inbox/b").mkdir()
    (tmp_path / "inbox/a/export.csv").rename(tmp_path / "inbox/b/export.csv")
    stored = landed(tmp_path, *(f"{ROWS} WHERE vessel_id = '{vessel_id}'" for vessel_id in "ab"))
    assert list(map(index_by_time, stored)) == [own, sister]


def test_a_new_time_zone_moves_all_rows_of_a_growing_file(tmp_path):
    for row_count in (24, 48):
        land_export(tmp_path, build_rows(range(row_count)))
    assert index_by_time(landed(fleet_with(tmp_path, {}, ZONED), ROWS)) == build_rows(range(48), shift=-2 * HOUR)
    assert forget_export(tmp_path) == build_rows(range(24))


def test_forgetting_every_version_leaves_nothing_to_restore(tmp_path):
    for revision in range(3):
        land_export(tmp_path, build_rows(range(12 * revision, 48), revision) | build_rows(range(6)))
    assert forget_export(tmp_path, every_version=True) == {}
    left = landed(tmp_path, "FROM work.withdrawn_readings", "FROM work.resent_spans", "FROM work.files")
    assert [each.height for each in left] == [0, 0, 1]


def test_a_version_restates_only_the_engines_that_it_has(tmp_path):
    settings = '[sources.s]\nengine_column = "engine"\n[vessels.a]\nsource = "s"\n'
    settings += "".join(ONE_SHIP.replace("vessels.a", f"vessels.a.engines.{engine}") for engine in ("me1", "me2"))
    for revision, engines in enumerate([("me1", "me2"), ("me2",)]):
        header, *lines = format_csv(build_rows(range(24), revision)).splitlines()
        text = "".join([f"{header},engine\n", *(f"{line},{engine}\n" for engine in engines for line in lines)])
        fleet_with(tmp_path, {"export.csv": text}, settings)
        stored = landed(tmp_path, *(f"{ROWS} WHERE engine_id = '{engine}'" for engine in ("me1", "me2")))
    assert list(map(index_by_time, stored)) == [build_rows(range(24)), build_rows(range(24), revision=1)]
