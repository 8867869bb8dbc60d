"""What a change in the air path does to fuel per kWh.

The cylinders feel only the pressure and the temperature of their air. MAN B&W's project guides give what warmer inlet
air and warmer cooling water each cost, and the engine model gives what each does to those two. That prices both.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from watchkeeper.models.physics.cycle import ISO_BAR, Conditions, Design, run

# For 10 °C of inlet air and of cooling water: with the firing pressure kept up, and without.
PUBLISHED = np.array([[0.002, 0.0071], [0.006, 0.0041]])


def extra_fuel(design: Design, sound: Conditions, changes: Mapping[str, float]) -> NDArray[np.float64]:
    """As a share, by load, and then with the firing pressure kept up and without."""

    def felt(by: Mapping[str, float]) -> NDArray[np.float64]:
        now, before = run(design, sound.changed(by)), run(design, sound)
        pressure = np.log((now.scav_air_pressure_bar + ISO_BAR) / (before.scav_air_pressure_bar + ISO_BAR))
        return np.column_stack([pressure, now.scav_air_temp_c - before.scav_air_temp_c])

    prices = np.linalg.solve(np.stack([felt({"air_c": 10}), felt({"water_c": 10})], axis=1), PUBLISHED[None])
    return np.asarray(np.einsum("lf,lfp->lp", felt(changes), prices))
