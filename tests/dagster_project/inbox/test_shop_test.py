from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import logs
from fleets import DATA, ROOT, fleet_with, needs_data
from watchkeeper.fleet import Fleet
from watchkeeper.inbox.limits import Rejected
from watchkeeper.inbox.shop_test import read_shop_test
from watchkeeper.inbox.source import Source
from watchkeeper.stages.shop_tests import load_points_of
from watchkeeper.transforms.channels import Engine
from watchkeeper.transforms.load_points import Implausible

ENGINE = Engine(3, 8000, 100)
PLAIN = """shaft_power_kw,scav_air_pressure_bar,air_inlet_temp_c,exhaust_temp_1_c
2000,0.45,20,280
4000,1.1,22,300
8000,2.5,26,350
"""


def read(tmp_path, text, source=None):
    (tmp_path / "test.csv").write_text(text, "utf-8")
    points = read_shop_test(tmp_path / "test.csv", [Source.model_validate(source or {})], ENGINE, "main")
    return points.select(sorted(points.columns))


@pytest.mark.parametrize(
    "text",
    [
        "Shop test\n\n" + PLAIN.replace(",", ";").replace(".", ",").upper() + "\nSigned;;;\n",
        "load_pct,scav_air_pressure_bar [kPa],air_inlet_temp_c,exhaust_temp_1_c,Witness\n"
        "100,250,26,350,DNV\n25,45,20,280,DNV\n50,110,0,300,DNV\n",
        "shaft_power_kw,scav_air_pressure_bar,air_inlet_temp_c,exhaust_temp_1_c\nMW,bar,degF,K\n"
        "2,0.45,68,553.15\n4,1.1,,573.15\n8,2.5,78.8,623.15\n",
        "Engine 1\nFuel,HFO,HFO,HFO\nshaft_power_kw,2000,4000,8000\nscav_air_pressure_bar,0.45,1.1,2.5\n"
        "air_inlet_temp_c,20,-,26\nexhaust_temp_1_c,280,300,350\n",
        "2e3,4e3,8e3,shaft_power_kw\n0.45,1.1,2.5,scav_air_pressure_bar\n20,22,26,air_inlet_temp_c\n"
        "280,300,350,exhaust_temp_1_c\n",
        "shaft_power_kw,2 000,4 000,8 000\nscav_air_pressure_bar,+4.5E-01,+1.1E+00,+2.5E+00\n"
        "air_inlet_temp_c,2.0E+01,2.2E+01,2.6E+01\nexhaust_temp_1_c,280,300,350\n",
        "Quantity;Unit;A;B;C\nload_pct;%;25;50;100\nscav_air_pressure_bar;kPa;45;110;250\n"
        "air_inlet_temp_c;°C;20;22;26\nexhaust_temp_1_c;°C;280;300;350\n",
    ],
)
def test_any_form_gives_the_same_load_points(tmp_path, text):
    assert_frame_equal(read(tmp_path, text), read(tmp_path, PLAIN))


def test_a_source_gives_tags_units_and_formulas(tmp_path):
    channels = {
        "shaft_power_kw": {"tag": "Load", "unit": "%"},
        "scav_air_pressure_bar": {"tag": "Boost", "unit": "kPa"},
        "air_inlet_temp_c": "Air",
        "exhaust_temp_1_c": {"formula": '("1A" + "1B") / 2'},
    }
    text = "Load,25,50,100\nBoost,45,110,250\nAir,20,22,26\n1A,270,300,340\n1B,290,300,360\n"
    assert_frame_equal(read(tmp_path, text, {"channels": channels}), read(tmp_path, PLAIN))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shaft_power_kw", "Power", "no shaft_power_kw or load_pct.*shop_test_source"),
        ("exhaust_temp_1_c", "exhaust_tmp_1_c", "Did you mean 'exhaust_temp_1_c'"),
        ("exhaust_temp_1_c", "air_inlet_temp_c", "more than one 'air_inlet_temp_c'"),
        ("2.5", "250", "scav_air_pressure_bar is 250"),
        ("1.1", "one", "line 3: 'one' is not a number"),
        ("4000", "half", "line 3: 'half' is not a number"),
        ("4000", "", "line 3: '' is not a number"),
        (PLAIN.partition("\n")[2], "", "no load points"),
        ("000,", ",", "No load point is over 15%"),
        ("0.45", "0,45", "line 2"),
        ("350\n", "350\n" + "2000,0.45,20,280\n" * 30_000, "is no log"),
    ],
    ids=lambda each: each[:20],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    with pytest.raises((Rejected, Implausible), match=message):
        read(tmp_path, PLAIN.replace(old, new))


@needs_data
@pytest.mark.parametrize("logs_mode", [True, False])
def test_the_real_shop_test_loads_and_an_engine_that_repeats_it_raises_nothing(tmp_path, logs_mode):
    manual = (ROOT / "docs" / "reference.md").read_text("utf-8")
    settings = next(each for each in manual.split("```") if "[sources.test_bed" in each).removeprefix("toml")
    settings = settings.replace("shop-tests/6L46B.xlsx", str(DATA / "cruise-ship" / "shop_test.xlsx"))
    settings += '[vessels.a]\ntype = "w46"\ncylinders = 6\nmcr_power_kw = 5850\nmcr_speed_rpm = 500\nstrokes = 4\n'
    owner = Fleet.load(fleet_with(tmp_path, {}, settings)).vessel("a").engine()
    engine, points = owner.engine, load_points_of(owner)
    assert points["air_inlet_temp_c"].to_list() == pytest.approx([28, 30, 32, 32, 34, 36], abs=0.01)
    assert points["mode"].to_list() == ["false", "true", "false", "false", "false", "false"]
    assert points["air_cooler_pressure_drop_mmwc"][4] == pytest.approx(295.7, abs=0.1)
    assert points["air_cooler_temp_difference_c"].to_list() == [5, 5, 6, 7, 9, 9]

    rng, times = (
        np.random.default_rng(0),
        pl.datetime_range(datetime(2025, 1, 1), datetime(2025, 2, 10), "10m", eager=True),
    )
    names = [name for name in engine.catalogued if name in points]
    rows = points.select(*names, *["mode"] * logs_mode).gather(np.arange(len(times)) // 100 % 6)
    rows = rows.with_columns(*(pl.col(name) * rng.normal(1, 0.002, len(times)) for name in names), ts=times)
    engine = engine.logging(names)
    result = logs.diagnosed(logs.cleaned(rows, engine), engine, shop_test=points)
    assert result.alerts == []
    # In its first days, the tests are too wide to fail at their limits for action.
    assert set(result.status["status"][10:40]) == {"normal"}
    assert set(result.flags["state"]) == {"normal"}
