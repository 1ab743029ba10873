"""Nearly all of its time goes into compiling one function for two types, and all that it calls."""

import importlib
from typing import Any

np, numba = importlib.import_module("numpy"), importlib.import_module("numba")


def statistics(a: Any, m: Any) -> Any:
    total = 0.0
    for i in range(m.shape[0]):
        for j in range(m.shape[1]):
            total += m[i, j] * a[j]
    return total + np.cumsum(a * 2 + 1).mean() + np.sort(a)[1] + a[a > 2].sum() + np.std(m)


compiled = numba.njit(statistics)
for kind in (np.float64, np.int32):
    compiled(np.arange(6, dtype=kind), np.ones((6, 6), dtype=kind))
