"""The pages in Chromium, as a superintendent uses them: searching, following an alert, going back, and printing."""

import io
import re
import shutil
from dataclasses import replace
from datetime import UTC, datetime, time
from math import hypot

import polars as pl
import pytest
from pypdf import PdfReader

from fleets import cli, day, query
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_fleet
from watchkeeper.models.simulator.faults import Fault
from watchkeeper.models.simulator.ships import Ship, two_stroke
from watchkeeper.report import overview

BASE = Ship("a", 11, 56, two_stroke(5), step_seconds=600, baseline_days=30)
SHIPS = [
    replace(BASE, vessel_id="fouling", faults=(Fault("air_cooler_air_side_fouling", day(33), 60),)),
    replace(
        BASE, vessel_id="big", seed=12, engine=two_stroke(12), faults=(Fault("cylinder_hot", day(40), cylinder=3),)
    ),
    replace(BASE, vessel_id="sparse", missing=(*BASE.engine.exhaust_channels, "air_filter_pressure_drop_mmwc")),
    replace(BASE, vessel_id="first_day", start=day(55), days=1, baseline_days=0, type_seed=3, has_shop_test=True),
]
SILENT = "".join(f"[vessels.s{n}]\ncylinders = 6\nmcr_power_kw = 1\nmcr_speed_rpm = 1\n" for n in range(40))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    write_fleet(folder, SHIPS, "Pages")
    (folder / "fleet.toml").write_text((folder / "fleet.toml").read_text() + SILENT)
    log = pl.read_csv(path := folder / "inbox/fouling/2025-02.csv")
    log.with_columns(log["air_cooler_pressure_drop_mmwc"].scatter(range(1000, 1020), -9999)).write_csv(path)
    with (folder / "events.csv").open("a") as file:
        file.writelines(f"fouling,{day(n)},maintenance,cylinder_{n % 5 + 1}\n" for n in (44, 45, 46))
        file.write(f"big,{day(32)},maintenance,cylinder_3\n")
    job.run(folder)
    (folder / "events.csv").write_text("vessel,when\n")
    job.run(folder)
    return folder


@pytest.fixture
def page(browser):
    page, problems = browser.new_page(viewport={"width": 1280, "height": 850}), []
    page.on("pageerror", lambda error: problems.append(str(error)))
    yield page
    page.close()
    assert problems == []


def address(folder, name):
    return (folder / "reports" / name).as_uri()


def test_a_large_fleet_is_searched_and_filtered_and_its_worst_blind_spot_leads(folder, page):
    page.goto(address(folder, "index.html"))
    assert page.locator("#blind-spots li").first.inner_text().startswith("events.csv")
    ships, alerts = page.locator("#fleet li:visible"), page.locator("#actions li[data-ship]:visible")
    assert (ships.count(), alerts.count()) == (44, 2)
    page.fill("#search", "COOLER fouled")
    assert (ships.count(), alerts.count()) == (1, 1)
    page.fill("#search", "")
    page.click("[data-show=normal]")
    assert (ships.count(), alerts.count()) == (1, 0)  # a shop test's first day is too wide to be Normal
    assert "judged 5 of 8 tests" in page.inner_text("#fleet [data-ship=sparse]")
    assert "Not measured: air filter pressure drop" in page.inner_text("#blind-spots [data-ship=sparse]:visible")
    page.click("[data-show=normal]")
    assert ships.count() == 44


def test_a_page_says_how_old_it_is_even_if_the_job_has_stopped(fleet, page, monkeypatch):
    assert "days old" in (fleet / "reports/index.html").read_text("utf-8")
    monkeypatch.setattr(overview, "utc_now", lambda: datetime.combine(day(75), time(2)))
    job.run(fleet)
    for days, is_old in ((1, False), (30, True)):
        page.clock.set_fixed_time(datetime.combine(day(74 + days), time(8), UTC))
        page.goto(address(fleet, "index.html"))
        text = page.inner_text("main")
        assert ("The newest data is 30 days old" in text, "Every ship is reporting" in text) == (is_old, not is_old)
    page.click("footer a")
    assert "as they are today" in page.inner_text(".notice")
    page.click(".notice a")
    assert page.url.endswith("index.html")


def test_an_alert_leads_to_its_own_chart_with_its_limit_forecast_and_sensor(folder, page):
    alert = query(folder, "FROM alerts WHERE vessel_id = 'fouling'").row(0, named=True)
    page.goto(address(folder, "index.html"))
    page.click("#actions [data-ship=fouling] .onward")
    chart = page.locator(".evidence:target .chart")
    traces = {each["name"]: each for each in chart.evaluate("each => each.data") if "name" in each}
    limit = next(each for name, each in traces.items() if name.startswith("Limit for action"))
    assert limit["y"][0] == pytest.approx(1.5 * alert["expected"])
    assert alert["expected"] < max(filter(None, traces["Measured"]["y"])) < limit["y"][0]
    assert traces["Forecast"]["x"][-1] == str(alert["limit_on"])
    assert any("sentinel" in each for each in traces["Set aside"]["customdata"])
    assert chart.evaluate("each => [each.layout.shapes[0].x0, each.layout.yaxis.title.text]") == [
        str(alert["opened_on"]),
        "mmWC",
    ]
    assert 0 <= chart.bounding_box()["y"] < 850
    judged = query(
        folder, f"SELECT day FROM ewma_flags WHERE vessel_id = 'fouling' AND signal = '{alert['own_signal']}'"
    )
    days, values = page.evaluate("[measured.data[1].x, measured.data[1].y]")
    assert None in values
    assert [each for each, value in zip(days, values, strict=True) if value] == sorted(map(str, judged["day"]))
    assert page.evaluate("[control.layout.hoverlabel.namelength, control.layout.shapes]") == [-1, None]


def test_a_jitter_alert_has_its_own_chart_without_short_days_and_a_port_day_is_headed_by_the_alert(fleet, page):
    stopped = "SELECT max(day) FROM engine_status WHERE vessel_id = 'bravo' AND alert_severity > ''"
    port_day = query(fleet, f"{stopped} AND reason = 'engine stopped'").item()
    page.goto(address(fleet, "vessels/bravo.html"))
    assert page.inner_text(".evidence h2") == "Cylinder 4 jitter"
    shortest = query(fleet, "SELECT arg_min(day, readings) FROM jitter_evidence WHERE vessel_id = 'bravo'").item()
    assert str(shortest) not in page.evaluate("data.jitter.flatMap(each => each.day)")
    job.run(fleet, port_day)
    page.reload()
    assert re.fullmatch(r"Watch Cylinder \d [\w ()]+\. Engine stopped\.", page.inner_text(".standing p"))


def test_after_back_the_list_and_the_chart_agree(folder, page):
    page.goto(address(folder, "vessels/big.html"))
    page.select_option("#signal", label="Cylinder 2 exhaust against the others")
    page.click(".eyebrow a")
    page.go_back()
    named = page.evaluate("signal.selectedOptions[0].text")
    assert (page.evaluate("Math.max(...control.data[1].y)") > 20) == named.startswith("Cylinder 3")
    assert page.evaluate("[cylinders, jitter].map(each => each.data[0].y.length)") == [12, 12]
    assert (
        page.inner_text("tr:has-text('Cylinder 3 exhaust against') td:last-child") == "Failed"
    )  # sound after the work


@pytest.mark.parametrize("ship", ["sparse", "first_day"])
def test_no_chart_is_empty(folder, page, ship):
    page.goto(address(folder, f"vessels/{ship}.html"))
    drawn = """all => all.map(chart => [...chart.querySelectorAll('.trace .point, .trace .js-line, .hm image')]
        .some(each => each.getBoundingClientRect().width > 1))"""
    assert set(page.eval_on_selector_all(".chart", drawn)) == {True}


def test_on_a_phone_a_swipe_over_a_chart_scrolls(folder, browser):
    page = browser.new_page(viewport={"width": 390, "height": 800}, has_touch=True, is_mobile=True)
    page.goto(address(folder, "vessels/fouling.html"))
    page.locator("#measured").scroll_into_view_if_needed()
    box, state = page.locator("#measured").bounding_box(), "[scrollY, `${measured.layout.xaxis.range}`]"
    top, span = page.evaluate(state)
    touch = page.context.new_cdp_session(page)
    for step, kind in enumerate(["touchStart", *["touchMove"] * 6]):
        points = [{"x": 150 + 5 * step, "y": box["y"] + 200 - 25 * step}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.wait_for_function(f"scrollY > {top + 50}")
    assert page.evaluate(state)[1] == span
    page.locator("[data-days='30']").dispatch_event("click")
    assert page.evaluate("hours.layout.xaxis.range[0]") == str(day(25))
    page.close()


def test_a_sheet_stands_alone_and_is_small(folder, tmp_path, page, monkeypatch):
    copy = shutil.copytree(folder, tmp_path / "fleet", ignore=shutil.ignore_patterns("reports", "inbox"))
    assert "from 2025-01 to 2025-02" in cli("sheet", copy, "big", "--month", "2025-03").output
    assert cli("sheet", copy, "MV Fouling", "--month", "2025-02").exit_code == 0
    sheet, asked = copy / "reports/sheets/fouling-2025-02.html", []
    page.on("request", lambda each: asked.append(each.url))
    page.goto(sheet.as_uri())
    assert (asked, sheet.stat().st_size < 100_000, page.locator("script, a").count()) == ([sheet.as_uri()], True, 0)
    wanted = ("Ran ", "its own baseline", "Air cooler fouled", "Limit for action", "Figures", "Work done", "not judged")
    assert all(each in page.text_content("main") for each in wanted)
    monkeypatch.setattr("watchkeeper.report.sheet.MOST_BYTES", 20_000)
    cli("sheet", copy, "fouling", "--out", sheet)
    assert (sheet.stat().st_size < 20_000, "Its chart is in the fleet's report" in sheet.read_text("utf-8")) == (
        True,
        True,
    )


@pytest.mark.parametrize("name", ["index.html", "vessels/fouling.html", "sheet"])
def test_printed_text_is_at_least_nine_points_on_a4(folder, tmp_path, page, name):
    if name == "sheet":
        cli("sheet", folder, "fouling", "--out", name := tmp_path / "sheet.html")
    page.goto(address(folder, name))
    sizes, right = [], []

    def measure(text, matrix, placing, font, size):
        if text.strip():
            sizes.append(size * hypot(*matrix[:2]) * hypot(*placing[:2]))
            right.append(placing[4] * matrix[0] + placing[5] * matrix[2] + matrix[4])

    for each in PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages:
        assert each.mediabox.width == pytest.approx(595, abs=2)
        each.extract_text(visitor_text=measure)
    assert (len(sizes) > 100, min(sizes) >= 9, max(right) < 595 - 30) == (True, True, True)
