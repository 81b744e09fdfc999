"""The mixture sum with nothing to skip, on one thread, against torch, scikit-learn and PyKeOps.

OMP_NUM_THREADS=1 python benchmarks/mixture_sum.py
"""

import importlib.util
import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from sklearn.neighbors import KernelDensity

from infoflow._kernels.mixture import Mixture
from infoflow._runtime import Run, single_threaded_blas

N, SIGMA, ROUNDS = 4096, 0.5, 9


def ours(centres: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """With the building of the tables."""
    mixture, rows = Mixture(centres), np.arange(N)
    return mixture.log_sums(queries, rows, mixture.log_terms(queries, rows), Run(seed=0)).all


def chunked_cdist(size: int, centres: np.ndarray, queries: np.ndarray) -> np.ndarray:
    table, points = torch.tensor(centres).float(), torch.tensor(queries).float()
    chunks = (torch.cdist(chunk, table).square_().mul_(-0.5) for chunk in points.split(size))
    return torch.cat([chunk.clamp_(min=-80).logsumexp(1) for chunk in chunks]).numpy()


def kernel_density(centres: np.ndarray, queries: np.ndarray) -> np.ndarray:
    logs = KernelDensity(bandwidth=1, rtol=1e-4).fit(centres).score_samples(queries)
    return logs + math.log(N) + centres.shape[1] / 2 * math.log(2 * math.pi)


def keops(centres: np.ndarray, queries: np.ndarray) -> np.ndarray:
    from pykeops.numpy import LazyTensor

    offsets = LazyTensor(queries[:, None].astype("f4")) - LazyTensor(centres[None].astype("f4"))
    return (-0.5 * (offsets**2).sum(-1)).logsumexp(1, backend="CPU")[:, 0]


def compare(paths: dict[str, Callable[..., np.ndarray]], n_columns: int) -> None:
    rng = np.random.default_rng(0)
    centres = rng.uniform(-1, 1, (N, n_columns)) / SIGMA
    queries = centres + rng.standard_normal(centres.shape)
    answers = {name: path(centres, queries) for name, path in paths.items()}
    best = dict.fromkeys(paths, math.inf)
    for _ in range(ROUNDS):  # in turns, so that a busy spell slows all alike
        for name, path in paths.items():
            start = time.process_time()
            path(centres, queries)
            best[name] = min(best[name], time.process_time() - start)
    for name, seconds in best.items():
        difference = np.abs(answers[name] - answers["infoflow"]).max()
        print(
            f"d = {n_columns:2}  {name:20} {N * N / seconds / 1e9:5.2f}e9 pairs/s  "
            f"{seconds / best['infoflow']:6.1f} times ours  differs by {difference:.0e}"
        )


def main() -> None:
    torch.set_num_threads(1)
    paths = {"infoflow": ours, "KernelDensity": kernel_density}
    paths |= {f"cdist, chunks of {size}": partial(chunked_cdist, size) for size in (32, 128)}
    if importlib.util.find_spec("pykeops"):
        paths["PyKeOps"] = keops
    with single_threaded_blas():
        for n_columns in (3, 10):
            compare(paths, n_columns)


if __name__ == "__main__":
    main()
