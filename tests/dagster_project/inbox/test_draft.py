import re
from datetime import datetime

import pytest

from fleets import DATA, ONE_SHIP, cli, fleet_with, needs_data
from log_files import long_text
from watchkeeper.fleet import Fleet
from watchkeeper.inbox.formats import channel_list
from watchkeeper.inbox.logs import LogReader


def test_a_drafted_map_reads_its_sample_and_check_writes_nothing(tmp_path):
    sample = (
        "Date;Time;ME RPM;Shaft Power [MW];Scav Air Press;Exh Temp Cyl 1;T/C Speed;Lube Oil\n;;rpm;;kPa;°F;rpm;bar\n"
    )
    sample += "".join(f"14/03/2025;10:0{n}:00;110;6,5;180;600;12000;2,5\n" for n in range(5))
    (tmp_path / "sample.csv").write_text(sample, "utf-8")
    folder = tmp_path / "fleet"
    assert cli("init", folder, "--sample", tmp_path / "sample.csv").exit_code == 0
    assert cli("init", folder, "--sample", tmp_path / "sample.csv").exit_code == 2
    settings = (folder / "fleet.toml").read_text("utf-8") + ONE_SHIP + 'source = "vendor"\n'
    fleet_with(folder, {"log.csv": sample.replace("14/03", "01/03")}, settings)
    before = set(folder.rglob("*"))
    output = cli("check", folder).output
    for line in (
        "from 2025-03-01 10:00:00",
        "shaft_power_kw: 6500 to",
        "pressure_bar: 1.8 to",
        "1_c: 315.556",
        "turbocharger_speed_rpm: 12000",
        "Unmapped tags: Lube Oil.",
    ):
        assert line in output
    assert set(folder.rglob("*")) == before
    fleet_with(folder, {}, settings.replace('"kPa"', '"bar"'))
    assert "kPa declared as bar" in cli("check", folder).output


@needs_data
@pytest.mark.parametrize(
    ("sample", "line"),
    [
        ("aircraft-engine/vendor_export.csv", 'exhaust_temp_6_c = { tag = "E6" }'),
        ("iso19848/TimeSeriesData.sample.json", '"0010"'),
        ("iso19848/DataChannelList.sample.json", "Not mapped"),
    ],
)
def test_drafts_from_the_public_samples(tmp_path, sample, line):
    assert line in cli("init", tmp_path, "--sample", DATA / sample).output
    assert "vendor" in Fleet.load(tmp_path).settings.sources


def drafted(folder, sample):
    """The fleet that `init` drafts, with its ship uncommented."""
    assert cli("init", folder, "--sample", sample).exit_code == 0
    source, ship = (folder / "fleet.toml").read_text("utf-8").split("inbox/my_ship/:")
    (folder / "fleet.toml").write_text(source + re.sub(r"(?m)^# ?", "", ship), "utf-8")
    return Fleet.load(folder).vessels["my_ship"]


def sample_of(folder, files):
    (folder / "sample").mkdir()
    for name, content in files.items():
        (folder / "sample" / name).write_text(content, "utf-8")
    return folder / "sample"


def landed_with_its_draft(folder, files):
    sample = sample_of(folder, files)
    vessel, paths = drafted(folder, sample), sorted(sample.iterdir())
    lists = filter(None, map(channel_list, paths))
    return LogReader(vessel.source, vessel.ratings, lists).read(dict(enumerate(paths))).rows


@pytest.mark.parametrize(
    ("tag", "channel"),
    [
        ("ME RPM", "shaft_speed_rpm"),
        ("ShaftPower_kW", "shaft_power_kw"),
        ("Engine Load [%]", "shaft_power_kw"),
        ("T/C Speed", "turbocharger_speed_rpm"),
        ("Scav. Air Receiver Press (MPa)", "scav_air_pressure_bar"),
        ("No.3 Cyl Exh Gas Outlet Temp", "exhaust_temp_3_c"),
        ("E1 EGT2", "exhaust_temp_2_c"),
        ("Charge Air Temp", "scav_air_temp_c"),
        ("Exh Temp TC Inlet 1", "turbine_inlet_temp_c"),
        ("Air Cooler DP", "air_cooler_pressure_drop_mmwc"),
        ("FO Consumption (t/day)", "fuel_flow_kg_h"),
        *(
            (tag, None)
            for tag in (
                *("E1 FFlow", "Speed", "Speed (kn)", "Load", "Aux Power", "Power [bar]", "Pump RPM", "RPM setpoint"),
                *("Exh Temp SCR Inlet 1", "Exh Cyl 1 deviation", "Exh Cyl A1", "LO Filter DP", "Filter DP", "MAP"),
                *("Jacket Water Inlet Temp", "Exh Manifold Press", "Fuel Flow (l/h)", "ME SPEED:12:-:Average"),
            )
        ),
    ],
)
def test_a_tag_is_guessed_only_if_all_its_words_fit(tmp_path, tag, channel):
    vessel = drafted(tmp_path, sample_of(tmp_path, {"log.csv": f"time,{tag},Draught\n2025-03-14 10:00,1,2\n"}))
    assert list(vessel.source.channels) == ([channel] if channel else [])


@pytest.mark.parametrize(
    "files",
    [
        {
            "log.csv": "#yyyy-mm-dd, hh:mm:ss, rpm, deg F\n Lcl Date, Lcl Time, E1 RPM, E1 EGT1\n"
            "2025-03-14, 10:00:00, 90, 212\n"
        },
        {"log.csv": "2025-03-14 10:00;ME RPM;90;rpm\n2025-03-14 10:00;EXH1;212;°F\n"},
        {"log.csv": "time,AMS.Engine Speed,AMS.Exh 1,AMS.Trim\n2025-03-14 10:00,90 rpm,212 °F,1\n"},
        {
            "a.csv": "time,RPM\n2025-03-14 10:00,90\n",
            "b.csv": "Dateime,Exh 1 (degF)\n2025-03-14 10:00,212\n",
            "LICENSE": "Free, as in air\n",
        },
        {
            "ME RPM_2025-03.csv": "2025-03-14 10:00,90\n",
            "EXH1_2025-03.csv": "time,value,unit\n2025-03-14 10:00,212,°F\n",
        },
    ],
    ids=["units above", "long", "units in cells", "folder", "a file for each tag"],
)
def test_a_draft_lands_its_sample_in_the_right_units(tmp_path, files):
    rows = landed_with_its_draft(tmp_path, files)
    assert rows.select("ts", "shaft_speed_rpm", "exhaust_temp_1_c").max().row(0) == (datetime(2025, 3, 14, 10), 90, 100)


def test_two_tags_for_one_channel_are_left_to_the_user(tmp_path):
    assert not drafted(tmp_path, sample_of(tmp_path, {"tags.txt": "Power 1\nPower 2\n"})).source.channels
    assert '# shaft_power_kw = ""  # one of "Power 1", "Power 2"' in (tmp_path / "fleet.toml").read_text("utf-8")


def test_several_engines_are_drafted_together(tmp_path):
    cells = {"ME1 Speed": 1, "ME2 Speed": 2, "DG1 RPM": 3, "Engine Room Temp": 30}
    cells |= {
        f"{engine} Cyl 1 Exh {side}": x for engine in ("ME1", "ME2", "DG1") for side, x in (("A", 300), ("B", 310))
    }
    rows = landed_with_its_draft(tmp_path, {"log.csv": long_text([["time", *cells], ["2025-03-14", *cells.values()]])})
    pair = "exhaust_temp_1_c", "exhaust_temp_1_b_c"
    assert sorted(rows.select("engine_id", "shaft_speed_rpm", *pair, "air_inlet_temp_c").rows()) == [
        ("dg1", 3, 300, 310, 30),
        ("me1", 1, 300, 310, 30),
        ("me2", 2, 300, 310, 30),
    ]
    settings = (tmp_path / "fleet.toml").read_text("utf-8")
    assert 'exhaust_temp_1_b_c = { tag = "{engine} Cyl 1 Exh B" }' in settings
    assert '[sources.vendor.channels."me*"]\nshaft_speed_rpm = { tag = "{engine} Speed" }' in settings


def test_numbered_parts_are_drafted_by_their_numbers(tmp_path):
    tags = {
        "TC1 RPM": "turbocharger_speed_rpm",
        "TC2 RPM": "turbocharger_2_speed_rpm",
        "Pmax Cyl 3": "firing_pressure_3_bar",
    }
    tags |= {"Air Cooler 2 dP": "air_cooler_2_pressure_drop_mmwc", "Main Bearing 7 Temp": "main_bearing_temp_7_c"}
    others = ["Thrust Bearing 1 Temp", "Shaft Bearing 2 Temp", "TC9 RPM", "Cyl 99 Exh Temp", "TC LO Inlet Press"]
    vessel = drafted(tmp_path, sample_of(tmp_path, {"tags.txt": "\n".join([*tags, *others])}))
    assert {entry.tag: name for name, (entry,) in vessel.source.channels.items()} == tags
    assert vessel.engine().engine.turbochargers == 2


def test_a_column_of_engines_is_drafted(tmp_path):
    rows = landed_with_its_draft(tmp_path, {"log.csv": "time,Engine,RPM\n2025-03-14,Port,1\n2025-03-14,Stbd,2\n"})
    assert rows.select("engine_id", "shaft_speed_rpm").rows() == [("port", 1), ("stbd", 2)]


@needs_data
@pytest.mark.parametrize("as_header", [False, True])
def test_a_cruise_ships_eight_engines_are_drafted_and_nothing_wrongly(tmp_path, as_header):
    sample = DATA / "cruise-ship/tags.txt"
    if as_header:
        tags = sample.read_text("utf-8").splitlines()
        sample = sample_of(
            tmp_path, {"log.csv": long_text([["Time", *tags], ["2025-03-14 10:00", *["1"] * len(tags)]])}
        )
    vessel = drafted(tmp_path, sample)
    shared = {f"exhaust_temp_{n}_c": [f"CYL{n} VC EXH TEMP"] for n in range(1, 7)}
    shared |= {f"exhaust_temp_{n}_b_c": [f"CYL{n} VD EXH TEMP"] for n in range(1, 7)}
    shared |= {"lube_oil_pressure_bar": ["LO INLET PRESS"], "lube_oil_temp_c": ["LO INLET TEMP"]}
    shared |= {"jacket_water_pressure_bar": ["HT INLET PRESS"]}
    expected = {
        "me": {
            "turbine_inlet_temp_c": ["TC INL EXH TEMP"],
            "turbine_outlet_temp_c": ["TC OTL EXH TEMP"],
            "jacket_water_outlet_temp_c": ["HT OUTLET TEMP"],
            "shaft_speed_rpm": ["ENGINE SPEED"],
            "scav_air_pressure_bar": ["CA PRESS COOL OU"],
            "scav_air_temp_c": ["CA TEMP COOL OUT"],
            "turbocharger_speed_rpm": ["T/C SPEED"],
            "cooling_water_inlet_temp_c": ["LT INLET TEMP"],
        },
        "ae": {
            "shaft_speed_rpm": ["ENG SPEED"],
            "shaft_power_kw": ["POWER"],
            "scav_air_pressure_bar": ["CA OTL CAC PRESS"],
            "scav_air_temp_c": ["CA OTL CAC TEMP"],
            "turbocharger_speed_rpm": ["TC SPEED"],
            "air_cooler_pressure_drop_mmwc": ["CAC PRESS DIFF"],
            "cooling_water_inlet_temp_c": ["LT CAC INL TEMP"],
        },
    }
    assert list(vessel.engines) == [f"{kind}{n}" for kind in ("ae", "me") for n in range(1, 5)]
    for engine_id, engine in vessel.ratings.items():
        found = {
            channel: re.findall(rf"{engine_id.upper()} ([^:]+):\w+: *[^-]", entry.tag or entry.formula)
            for channel, (entry,) in vessel.source.channels_of(engine_id).items()
        }
        for n in range(1, 7):
            assert {tag[:11] for tag in found.pop(f"liner_temp_{n}_c")} == {f"CYL{n} LINER "}
        assert found == {**expected[engine_id[:2]], **shared, "air_inlet_temp_c": []}
        assert engine.cylinders == 6
