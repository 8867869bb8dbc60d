"""Worker pools: their size, and what is imported while their threads run. Imports need a fresh interpreter."""

import json
import os
import subprocess
import sys

import pytest

from fleets import inputs_of
from watchkeeper.workers import local_workers, process_workers

HEAVY_LIBRARIES = {"dagster", "great_expectations", "pandas", "pgmpy", "pint", "scipy", "sklearn", "sqlglot", "torch"}
RECORD_IMPORTS = """
import json, sys
from watchkeeper import job, workers
from watchkeeper.stages import computing

computing.WORTH_PROCESSES = float("inf")
run, concurrent_imports = workers.Workers.run, set()

def run_and_record_imports(self, lanes):
    loaded = set(sys.modules)
    yield from run(self, lanes)
    concurrent_imports.update(set(sys.modules) - loaded)

workers.Workers.run = run_and_record_imports
assert not job.run(sys.argv[1]).failed
print(json.dumps({"concurrent": sorted(concurrent_imports), "all": sorted(sys.modules)}))
"""


def record_imports(fleet_directory):
    result = subprocess.run([sys.executable, "-c", RECORD_IMPORTS, fleet_directory], capture_output=True, check=True)
    return {name: set(modules) for name, modules in json.loads(result.stdout).items()}


def test_no_library_is_first_imported_beside_threads_or_in_a_run_with_nothing_new(backfilled, tmp_path):
    fleet_directory = inputs_of(backfilled, tmp_path / "fleet")
    (fleet_directory / "inbox/alpha/units.csv").write_text(
        "time,scav_air_pressure_bar\n,kPa\n2025-01-02 00:00:01,180\n"
    )
    imports = record_imports(fleet_directory)
    assert imports["all"] >= HEAVY_LIBRARIES
    assert not {name for name in imports["concurrent"] if name.partition(".")[0] in HEAVY_LIBRARIES}
    assert not record_imports(fleet_directory)["all"] & HEAVY_LIBRARIES


@pytest.fixture
def one_cpu():
    allowed_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed_cpus)})
    yield
    os.sched_setaffinity(0, allowed_cpus)


def test_pools_obey_cpu_affinity(one_cpu):
    with local_workers() as threads, process_workers(8) as processes:
        assert (threads.slots, processes.slots) == (1, 2)  # a process pool keeps one task waiting
