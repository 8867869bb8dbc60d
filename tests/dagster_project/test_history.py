"""No row is lost or misplaced when files are rewritten, moved, corrected or misdated, or a ship is renamed."""

import os
import shutil
from datetime import date, timedelta
from pathlib import Path

import pytest

from fleets import ONE_SHIP, cli, day, fleet_with, landed, plain_log, query, results
from fleets import assert_same_results as assert_same
from watchkeeper import job
from watchkeeper.fleet import Fleet
from watchkeeper.inbox import listing
from watchkeeper.inbox.logs import LogReader
from watchkeeper.report.blind_spots import blind_spots
from watchkeeper.session import open_session
from watchkeeper.warehouse.database import utc_now

DAYS = "SELECT ts::DATE AS day, min(exhaust_temp_c) FROM cylinder_readings WHERE cylinder = 1 GROUP BY 1 ORDER BY 1"
FILES = "SELECT path, status, row_count, needs_attention, message FROM files ORDER BY path"
SECOND_SHIP = ONE_SHIP.replace("vessels.a", "vessels.b")


def spots(folder, kind):
    with open_session(Fleet.load(folder)) as session:
        return [each.text for each in blind_spots(session.warehouse, []) if each.kind == kind]


def test_a_file_that_is_overwritten_each_day_keeps_its_history(tmp_path):
    for number in range(3):
        days, files = landed(fleet_with(tmp_path, {"export.csv": plain_log(day(number), 1, hot=number)}), DAYS, FILES)
    assert days.rows() == [(day(0), 300), (day(1), 301), (day(2), 302)]
    assert files.rows() == [("inbox/a/export.csv", "landed", 18, False, None)]


def test_a_rewritten_file_replaces_only_what_it_covers_even_with_a_stray_date(tmp_path):
    landed(fleet_with(tmp_path, {"log.csv": plain_log(day(0), 30)}))
    lines = plain_log(day(28), 3, hot=5).splitlines()
    del lines[3]  # a row taken out of the span is taken out of the warehouse
    stray = plain_log(day(-20), 1, 1440).splitlines()[1]
    days, count = landed(
        fleet_with(tmp_path, {"log.csv": "\n".join([*lines, stray])}), DAYS, "SELECT count(*) FROM readings"
    )
    assert days.rows() == [(day(-20), 300), *((day(n), 300) for n in range(28)), *((day(n), 305) for n in (28, 29, 30))]
    assert count.item() == 31 * 6


def test_a_changed_map_moves_the_files_own_rows_and_spares_its_earlier_versions(tmp_path):
    for number in (0, 5):
        landed(fleet_with(tmp_path, {"export.csv": plain_log(day(number), 1, 1440)}))
    zoned = ONE_SHIP + 'source = "s"\n[sources.s]\ntimezone = "+02:00"\n'
    assert landed(fleet_with(tmp_path, {}, zoned), DAYS)["day"].to_list() == [day(0), day(4)]


def test_a_file_that_is_moved_or_touched_is_the_same_file(tmp_path):
    folder = fleet_with(tmp_path, {"log.csv": plain_log(day(0), 40, 1)})
    stored = "SELECT min(rowid), max(rowid) FROM work.readings"
    before, path = landed(folder, stored), folder / "inbox/a/log.csv"
    for number in range(3):
        (folder / f"inbox/a/{number}").mkdir()
        path = path.rename(folder / f"inbox/a/{number}/moved.csv")
        landed(folder)
        os.utime(path)
        rows, files, overlaps = landed(folder, stored, FILES, "FROM work.overlaps")
    assert rows.rows() == before.rows()  # no row was written again
    assert overlaps.is_empty()
    assert files.rows() == [("inbox/a/2/moved.csv", "landed", 57_600, False, None)]


def test_a_rotated_log_is_the_same_file_and_one_moved_to_another_ship_takes_its_rows(tmp_path):
    landed(fleet_with(tmp_path, {"log.csv": plain_log(day(0), 1)}, ONE_SHIP + SECOND_SHIP))
    (tmp_path / "inbox/a/log.csv").rename(tmp_path / "inbox/a/log.1.csv")
    files = landed(fleet_with(tmp_path, {"log.csv": plain_log(day(1), 1)}, ONE_SHIP + SECOND_SHIP), FILES)
    assert files.select("path", "row_count").rows() == [("inbox/a/log.1.csv", 6), ("inbox/a/log.csv", 6)]
    (tmp_path / "inbox/b").mkdir()
    (tmp_path / "inbox/a/log.csv").rename(tmp_path / "inbox/b/log.csv")
    owners = landed(tmp_path, "SELECT DISTINCT vessel_id, ts::DATE FROM readings ORDER BY ALL")
    assert owners.rows() == [("a", day(0)), ("b", day(1))]


@pytest.mark.parametrize("name", ["2025-01-corrected.csv", "2025-01 (1).csv", "2025-01_v2.csv", "2025-01.fixed.csv"])
@pytest.mark.parametrize("correction_first", [False, True])
def test_a_correction_wins_and_both_files_are_named(tmp_path, name, correction_first):
    files = [{"2025-01.csv": plain_log(day(0), 2)}, {name: plain_log(day(1), 1, hot=9)}]
    for each in files[::-1] if correction_first else files:
        days, messages = landed(fleet_with(tmp_path, each), DAYS, "SELECT path, message FROM files")
    assert days.rows() == [(day(0), 300), (day(1), 309)]
    messages = dict(messages.rows())
    assert f"differ from those of inbox/a/{name} on 1 day(s) from {day(1)}" in messages["inbox/a/2025-01.csv"]
    assert "overrules other values in inbox/a/2025-01.csv" in messages[f"inbox/a/{name}"]
    assert name in spots(tmp_path, "File")[0]


def test_files_that_agree_where_they_overlap_draw_no_remark(tmp_path):
    files = landed(fleet_with(tmp_path, {"a.csv": plain_log(day(0), 2), "b.csv": plain_log(day(0), 1)}), FILES)
    assert files["message"].to_list() == [None, None]


@pytest.mark.parametrize(
    ("first", "days", "setting", "lands"),
    [
        (date(2001, 1, 1), 1, "", False),  # a reset
        (date(2005, 9, 11), 90, "", False),  # a GPS rollover that outlasts the sound data
        (date(2024, 2, 1), 1, "", False),  # a mistyped year
        (date(2024, 1, 1), 31, "", False),
        (date(2026, 2, 1), 1, "", False),
        (date(2024, 1, 1), 31, "history = [2024-01-01, 2024-01-31]", True),
        (date(2024, 1, 1), 31, "baseline = [2024-01-01, 2024-01-31]", True),
        (date(2021, 1, 1), 45, "", True),  # old history, sent on purpose
        (date(2025, 11, 1), 8, "", True),  # back from a lay-up
        (utc_now().date() - timedelta(2), 1, "", True),  # likewise, last night
        (date(2025, 5, 1), 1, "", True),
    ],
)
def test_rows_far_from_the_rest_are_set_aside_and_named(tmp_path, first, days, setting, lands):
    content = plain_log(day(0), 50) + plain_log(first, days).split("\n", 1)[1]
    rows, files, quality = landed(
        fleet_with(tmp_path, {"log.csv": content}, ONE_SHIP + setting),
        *("FROM readings", FILES, "SELECT row_count FROM data_quality WHERE problem = 'wrong_clock'"),
    )
    assert (rows.height, quality.to_series().sum()) == ((6 * (50 + days), 0) if lands else (300, 6 * days))
    assert files["needs_attention"].item() is not lands
    assert lands or f"rows dated {first}" in files["message"].item()
    assert (f"Needs attention: Rows dated {first}" in cli("check", tmp_path).output) is not lands


def test_a_few_old_rows_do_not_outweigh_a_day_of_new_ones(tmp_path):
    files = {"old.csv": plain_log(date(2016, 1, 1), 3, 1440), "new.csv": plain_log(day(0), 1)}
    assert landed(fleet_with(tmp_path, files), "FROM readings").height == 9


def test_wrong_clocks_move_neither_an_alert_nor_the_reports_day(fleet, expected):
    for name, first in (("reset.csv", date(2001, 1, 1)), ("typo.csv", date(2026, 3, 1))):
        (fleet / "inbox/alpha" / name).write_text(plain_log(first, 6, 5))
    for path in (fleet / "inbox/alpha").glob("*2025*"):
        path.unlink()
    checked = cli("check", fleet).output
    assert all(f"Rows dated {first}" in checked for first in ("2001-01-01", "2026-03-01"))
    result = cli("run", fleet)
    assert result.exit_code == 0
    assert "clock was likely wrong" in result.output
    assert "clock was likely wrong" in (fleet / "reports/index.html").read_text("utf-8")
    tables = [name for name in expected if name != "data_quality"]
    assert_same(results(fleet, tables), {name: expected[name] for name in tables})


def test_stray_dates_ahead_do_not_move_the_reports_day_until_they_are_confirmed(tmp_path):
    fleet_with(tmp_path, {"log.csv": plain_log(day(0), 10, 60), "stray.csv": plain_log(day(40), 1, 720)})
    assert job.run(tmp_path).through == day(9)
    assert query(tmp_path, "FROM readings").height == 242
    assert query(tmp_path, "SELECT path FROM files WHERE needs_attention").item() == "inbox/a/stray.csv"
    assert f"rows up to {day(40)} lie ahead of all other data" in (tmp_path / "reports/index.html").read_text("utf-8")
    assert job.run(fleet_with(tmp_path, {}, ONE_SHIP + f"history = [{day(40)}, {day(40)}]")).through == day(40)
    assert query(tmp_path, "FROM files WHERE needs_attention").is_empty()


def test_the_only_ship_to_report_yesterday_moves_the_reports_day(tmp_path):
    yesterday = utc_now().date() - timedelta(1)
    files = {"log.csv": plain_log(yesterday - timedelta(20), 10, 60), "last.csv": plain_log(yesterday, 1, 720)}
    assert job.run(fleet_with(tmp_path, files, ONE_SHIP + SECOND_SHIP)).through == yesterday


def test_forgetting_a_file_undoes_all_that_it_did(fleet, expected):
    wrong = fleet / "inbox/alpha/wrong.csv"
    wrong.write_text(plain_log(day(72), 8, 5, hot=90))
    assert job.run(fleet).through == day(79)
    output = cli("forget", fleet, wrong).output
    assert "Took out 2,304 rows of inbox/alpha/wrong.csv" in output
    assert "No longer open: MV Alpha: Cylinder 1 running hot" in output
    assert f"day is now {day(74)}" in output
    assert_same(results(fleet), expected)
    os.utime(wrong)
    assert not job.run(fleet).rejected
    assert query(fleet, "SELECT status, row_count FROM files WHERE path LIKE '%wrong%'").rows() == [("forgotten", 0)]
    assert "has no rows" in cli("forget", fleet, "alpha/wrong.csv").output
    assert "Did you mean 'inbox/alpha/wrong.csv'?" in cli("forget", fleet, "inbox/alpha/wrnog.csv").output


def test_forgetting_a_rewritten_file_spares_its_earlier_versions_unless_told(tmp_path):
    for number in range(3):
        landed(fleet_with(tmp_path, {"export.csv": plain_log(day(number), 1)}))
    gone, _ = job.forget(tmp_path, "inbox/a/export.csv")
    assert (gone.rows, gone.rows_left, query(tmp_path, DAYS)["day"].to_list()) == (6, 12, [day(0), day(1)])
    job.forget(tmp_path, "inbox/a/export.csv", every_version=True)
    assert query(tmp_path, "SELECT 1 FROM readings UNION ALL SELECT 1 FROM vessel_days").is_empty()


def test_a_renamed_vessel_is_orphaned_until_it_says_what_it_was(fleet, expected):
    shutil.rmtree(fleet / "inbox/bravo")
    settings = (fleet / "fleet.toml").read_text()
    (fleet / "fleet.toml").write_text(settings.replace("[vessels.bravo]", "[vessels.brava]"))
    landed(fleet)
    [orphans] = spots(fleet, "Orphaned")
    assert 'formerly = "bravo"' in orphans
    (fleet / "fleet.toml").write_text(settings.replace("[vessels.bravo]", '[vessels.brava]\nformerly = "bravo"'))
    assert not job.run(fleet).rejected  # events.csv still says bravo
    assert not spots(fleet, "Orphaned")
    for table in ("cylinder_readings", "ewma_flags", "vessel_status", "data_quality"):
        renamed = expected[table].with_columns(expected[table]["vessel_id"].replace("bravo", "brava"))
        assert_same(results(fleet, [table]), {table: renamed})
    assert query(fleet, "SELECT DISTINCT vessel_id FROM reported ORDER BY 1").to_series().to_list() == [
        "alpha",
        "brava",
    ]


def test_an_engine_can_be_renamed_and_a_vessel_retired(tmp_path):
    landed(fleet_with(tmp_path, {"log.csv": plain_log(day(0), 1)}))
    (tmp_path / "inbox/a/log.csv").unlink()
    landed(fleet_with(tmp_path, {}, ONE_SHIP + "[vessels.a.engines.me1]\n"))
    assert 'formerly = "main"' in spots(tmp_path, "Orphaned")[0]
    settings = ONE_SHIP + '[vessels.a.engines.me1]\nformerly = "main"'
    assert (
        landed(fleet_with(tmp_path, {}, settings), "SELECT engine_id FROM readings").to_series().to_list()
        == ["me1"] * 6
    )
    assert landed(fleet_with(tmp_path, {}, 'retired = ["a"]'), "FROM readings").height == 6
    assert not spots(tmp_path, "Orphaned")


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_text("")])
def test_a_missing_events_file_keeps_the_events_last_read(tmp_path, lose):
    events = fleet_with(tmp_path, {}) / "events.csv"
    events.write_text("vessel_id,date,event\na,2025-01-01,exclude\n")
    landed(tmp_path)
    lose(events)
    assert landed(tmp_path, "FROM events").height == 1
    assert "events last read stay in force" in spots(tmp_path, "File")[0]
    events.write_text("vessel_id,date,event\n")
    assert landed(tmp_path, "FROM events").is_empty()
    assert not spots(tmp_path, "File")


def test_one_bad_entry_costs_that_entry(tmp_path, monkeypatch):
    files = {
        name: plain_log(day(n), 1) for n, name in enumerate(["good.csv", "locked/x.csv", "odd.csv", "m\udce5l.csv"])
    }
    inbox = fleet_with(tmp_path, files) / "inbox/a"
    (inbox / "loop").symlink_to("loop")
    (inbox / "up").symlink_to("..")
    os.mkfifo(inbox / "pipe")
    listdir, read = os.listdir, LogReader.read

    def refusing(path):  # permissions do not bind root, who runs these tests in CI
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    with monkeypatch.context() as patch:
        patch.setattr(listing.os, "listdir", lambda path=".": refusing(str(path)))
        patch.setattr(
            LogReader, "read", lambda self, paths: 1 / 0 if inbox / "odd.csv" in paths.values() else read(self, paths)
        )
        found = landed(tmp_path, "SELECT path[9:], row_count, message FROM files ORDER BY 1").rows()
    assert found == [
        ("good.csv", 6, None),
        ("locked", 0, "It cannot be opened: Permission denied."),
        ("loop", 0, "It cannot be opened: Too many levels of symbolic links."),
        ("m\\xe5l.csv", 6, None),
        ("odd.csv", 0, "Reading it failed: ZeroDivisionError: division by zero"),
    ]
    assert landed(tmp_path, "SELECT row_count FROM files WHERE path LIKE '%x.csv'").item() == 6


def test_a_baseline_without_data_and_a_file_without_readings_are_reported(tmp_path):
    files = {"log.csv": plain_log(day(0), 2, 5), "hollow.csv": plain_log(day(0), 0)}
    result = cli("run", fleet_with(tmp_path, files, ONE_SHIP + "baseline = [2024-01-01, 2024-03-01]"))
    assert result.exit_code == 0
    for told in (result.output, (tmp_path / "reports/index.html").read_text("utf-8")):
        assert "1 Jan 2024 to 1 Mar 2024, holds no data" in told
        assert "inbox/a/hollow.csv" in told


def test_events_may_name_an_engine_that_was_renamed_or_whose_vessel_has_retired(tmp_path):
    fleet_with(tmp_path, {}, 'retired = ["old"]\n' + ONE_SHIP + 'engines.me1.formerly = "port"')
    lines = ["vessel_id,date,event,component,engine", "a,2025-01-01,exclude,cylinder_2,port"]
    (tmp_path / "events.csv").write_text("\n".join([*lines, "old,2025-01-01,maintenance,air_cooler_2,ae3"]))
    events = landed(tmp_path, "SELECT vessel_id, engine_id, component FROM events ORDER BY ALL")
    assert events.rows() == [("a", "me1", "cylinder_2"), ("old", "ae3", "air_cooler_2")]
