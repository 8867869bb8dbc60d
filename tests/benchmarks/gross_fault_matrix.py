"""Every catalogue fault at twice its limit, in each phase and at each logging rate, through the real job.

PYTHONPATH=tests python tests/benchmarks/gross_fault_matrix.py [FIRST_SEED]
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from gross_faults import ONSET_DAYS, list_cases, run_cases

if __name__ == "__main__":
    cases, errors = list_cases(int(sys.argv[1]) if len(sys.argv) > 1 else 50_000), {}
    for phase in ONSET_DAYS:  # a fleet for each, to bound the disk space
        with TemporaryDirectory() as directory:
            errors |= run_cases(Path(directory), [each for each in cases if each.phase == phase])
    for case, error in errors.items():
        if error:
            print(case.vessel_id, f"({case.engine.strokes}-stroke)", error)
    for (has_fault, is_right), count in Counter(
        (bool(case.fault), not error) for case, error in errors.items()
    ).items():
        print("With a fault," if has_fault else "Without,", "right:" if is_right else "wrong:", count)
