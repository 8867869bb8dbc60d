"""A seeded sample of every catalogue fault, in every phase and at every logging rate, through the job."""

import random

from gross_faults import FAULTS, ONSET_DAYS, Case, list_cases, run_cases

SEED = 700


def test_a_fault_of_twice_its_limit_alerts_within_three_running_days_and_its_sound_twin_is_quiet(tmp_path):
    cases, rng = list_cases(SEED, (30, 240)), random.Random(SEED)
    sample = [rng.choice([each for each in cases if each.fault == fault]) for fault in FAULTS]
    sample += [rng.choice([each for each in cases if each.fault and each.phase == phase]) for phase in ONSET_DAYS]
    sample += [rng.choice([each for each in list_cases(SEED + 20, (1,)) if each.fault and each.phase == "learning"])]
    sample += [each for each in cases if not each.fault and each.seed in {case.seed for case in sample}]
    sample += [Case("turbine_outlet_hot", "new_load", 30, 50_012)]  # its load moves to where blowers may switch
    errors = run_cases(tmp_path, list({case.vessel_id: case for case in sample}.values()))
    assert {case.vessel_id: error for case, error in errors.items() if error} == {}
