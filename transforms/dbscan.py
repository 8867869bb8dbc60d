"""The points that DBSCAN calls noise, without building its clusters."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.spatial import KDTree


def dbscan_noise(points: NDArray[np.float64], eps: float, min_points: int) -> NDArray[np.bool_]:
    """Equals `DBSCAN(eps, min_samples=min_points).fit(points).labels_ == -1`, in linear memory."""
    noise = np.zeros(len(points), bool)
    # Any two points in a cell whose diagonal is under eps are neighbours, so a full cell is all core.
    cells = pl.DataFrame(np.floor(points / (0.999 * eps / np.sqrt(points.shape[1]))).astype(np.int64))
    core = cells.select(pl.len().over(cells.columns) >= min_points).to_series().to_numpy(writable=True)
    doubtful = np.flatnonzero(~core)
    if len(doubtful):
        tree = KDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)
        # A point that is not core has fewer than min_points neighbours, so this finds them all.
        distance, nearest = tree.query(
            points[doubtful], k=range(1, min_points + 1), distance_upper_bound=eps * (1 + 1e-9)
        )
        near = distance <= eps
        core[doubtful] = near[:, -1]
        noise[doubtful] = ~(near & core[np.where(near, nearest, 0)]).any(axis=1)
    return noise
