from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleets import ONE_SHIP, fleet_with, landed
from watchkeeper.inbox import rows as row_reading
from watchkeeper.stages import arrivals
from watchkeeper.warehouse import merging

ROWS = "SELECT ts, shaft_speed_rpm, shaft_power_kw FROM readings ORDER BY ts"
CELL = st.one_of(st.none(), st.integers(1, 99))
CONTENT = st.lists(st.tuples(st.integers(0, 7), CELL, CELL), max_size=8, unique_by=lambda row: row[0])


def at(step):
    """Two rows on every fourth day, which never form a stretch that withdraws rows. test_versions.py has those."""
    return datetime(2025, 1, 1) + timedelta(days=4 * (step // 2), hours=9 * (step % 2))


def log(*rows):
    return "timestamp,shaft_speed_rpm,shaft_power_kw\n" + "".join(f"{at(n)},{a or ''},{b or ''}\n" for n, a, b in rows)


@settings(max_examples=20)
@given(
    st.lists(
        st.dictionaries(st.sampled_from(["a.csv", "b.csv", "sub/a.csv"]), CONTENT, min_size=1), min_size=1, max_size=4
    )
)
def test_any_arrivals_end_in_the_last_names_cells_and_every_row_is_counted(tmp_path_factory, nights):
    folder, kept = tmp_path_factory.mktemp("fleet"), {}
    for files in nights:
        for name, content in files.items():  # a rewritten file replaces the rows at its own times
            steps = {n for n, *values in content if any(values)}
            kept[name] = [row for row in kept.get(name, []) if row[0] not in steps] + content
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(merging, "ROWS_AT_A_TIME", 4)
            rows, read, set_aside = landed(
                fleet_with(folder, {name: log(*content) for name, content in files.items()}),
                *(ROWS, "SELECT rows_read FROM files", "SELECT row_count FROM data_quality WHERE channel = 'all'"),
            )
    cells = {(n, i): x for name in sorted(kept) for n, *values in kept[name] for i, x in enumerate(values) if x}
    assert rows.rows() == [(at(n), cells.get((n, 0)), cells.get((n, 1))) for n in sorted({n for n, _ in cells})]
    assert read.to_series().sum() == rows.height + set_aside.to_series().sum()


def test_rows_outlive_their_file_and_a_changed_map_lists_it(tmp_path):
    landed(fleet_with(tmp_path, {"gone.csv": log((0, 1, 10)), "kept.csv": log((1, 2, 20))}))
    (tmp_path / "inbox/a/gone.csv").unlink()
    remapped = ONE_SHIP + 'source = "s"\n[sources.s.channels]\nshaft_power_kw = { tag = "shaft_power_kw", unit = "MW" }'
    rows, outdated = landed(fleet_with(tmp_path, {}, remapped), ROWS, "SELECT path FROM files WHERE map_changed")
    assert rows.rows() == [(at(0), 1, 10), (at(1), None, 20_000)]
    assert outdated.item() == "inbox/a/gone.csv"


def test_a_half_copied_file_is_picked_up_again_and_a_spoilt_one_loses_nothing(tmp_path):
    whole = log((0, 1, 10), (1, 2, 20))
    assert landed(fleet_with(tmp_path, {"a.csv": whole[:-5]}), ROWS).height == 1
    assert landed(fleet_with(tmp_path, {"a.csv": whole}), ROWS).height == 2
    rows, files = landed(fleet_with(tmp_path, {"a.csv": ""}), ROWS, "SELECT status, row_count FROM files")
    assert (rows.height, files.row(0)) == (2, ("rejected", 2))


def test_rows_from_a_fast_clock_land_once_their_day_has_passed(tmp_path, monkeypatch):
    soon = arrivals.utc_now().replace(microsecond=0) + timedelta(hours=3)
    assert landed(fleet_with(tmp_path, {"a.csv": f"{log()}{soon},1,1\n"}), ROWS).is_empty()
    monkeypatch.setattr(arrivals, "utc_now", lambda: soon + timedelta(1))
    monkeypatch.setattr(row_reading, "CLOCK_ERROR", timedelta(1))
    assert landed(tmp_path, ROWS)["ts"].to_list() == [soon]


def test_a_bad_file_among_good_ones_is_rejected_alone(tmp_path):
    files = {f"{n}.csv": log((n, 1, 1)) for n in range(5)} | {
        "2.csv": log((2, 1, 1)) + "9-9-9 x,1,1\n" * 9,
        ".hidden": "x",
        "x.part": "x",
    }
    fleet_with(tmp_path, files)
    (tmp_path / "inbox/aa").mkdir()
    (tmp_path / "inbox/aa/x.csv").write_text(log())
    rows, rejected = landed(tmp_path, ROWS, "SELECT path, message FROM files WHERE status = 'rejected' ORDER BY 1")
    assert rows.height == 4
    assert rejected["path"].to_list() == ["inbox/a/2.csv", "inbox/aa/x.csv"]
    assert "Did you mean 'a'?" in rejected["message"][1]
