import gc
import os
import shutil

import pytest
from hypothesis import settings

from fleets import SHIPS, results
from watchkeeper import job
from watchkeeper.evaluation.simulated_fleet import write_fleet

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
gc.set_threshold(100_000, 20, 20)  # as the command does


@pytest.fixture(scope="session")
def backfilled(tmp_path_factory):
    """Two ships with faults, run once. Tests only read it."""
    folder = tmp_path_factory.mktemp("backfilled")
    write_fleet(folder, SHIPS, "Test fleet")
    assert not job.run(folder).failed
    return folder


@pytest.fixture(scope="session")
def expected(backfilled):
    return results(backfilled)


@pytest.fixture
def fleet(backfilled, tmp_path):
    """A copy of it that a test may change."""
    return shutil.copytree(backfilled, tmp_path / "fleet")


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has the public data, a browser and an old DuckDB, so a test that is skipped there has gone wrong."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI skips nothing. {report.longrepr[-1]}"
    return report
