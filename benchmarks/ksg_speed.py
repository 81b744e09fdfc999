"""CPU time of `KSG` against other packages, on one thread and 20,000 rows of the chain.

tigramite and infomeasure are under copyleft licences, so keep them out of the environment:

    pip install --target /tmp/peers --no-deps tigramite infomeasure six sparse
    PYTHONPATH=/tmp/peers python benchmarks/ksg_speed.py

Exits with 1 unless infoflow is 3 times as quick as every peer, and the values agree to 1e-6.
That of tigramite is not compared, since it differs from the other peers in the sixth decimal.
"""

import argparse
import sys
import time
import warnings

import infomeasure
import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma
from tigramite.independence_tests.cmiknn import CMIknn

import infoflow as fl

K = 4


def with_infoflow(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
    options = fl.KSG(k=K, scale=False)
    return fl.mutual_information(x, y, given=z, estimator=options, rng=0, n_jobs=1).value


def with_scipy(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
    joint = np.c_[x, y, z]
    radii = np.nextafter(KDTree(joint).query(joint, [K + 1], p=np.inf)[0][:, 0], 0)
    xz, yz, zz = (
        digamma(KDTree(part).query_ball_point(part, radii, p=np.inf, return_length=True))
        for part in (np.c_[x, z], np.c_[y, z], z)
    )
    return float(digamma(K) - np.mean(xz + yz - zz))


def with_tigramite(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
    roles = np.repeat([0, 1, 2], [x.shape[1], y.shape[1], z.shape[1]])
    test = CMIknn(knn=K, transform="none", workers=1)
    return float(test.get_dependence_measure(np.c_[x, y, z].T.copy(), roles))


def with_infomeasure(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> float:
    options = {"approach": "ksg", "k": K, "noise_level": 0}
    return float(infomeasure.conditional_mutual_information(x, y, cond=z, **options))


PACKAGES = {
    "infoflow": with_infoflow,
    "SciPy trees": with_scipy,
    "tigramite": with_tigramite,
    "infomeasure": with_infomeasure,
}


def compare(dim: int, n_repeats: int) -> bool:
    chain = fl.datasets.gaussian_chain(20_000, dim=dim, rng=0)
    best, values = dict.fromkeys(PACKAGES, np.inf), {}
    for _ in range(n_repeats):
        for name, estimate in PACKAGES.items():
            estimate(chain.x[:200], chain.y[:200], chain.z[:200])
            start = time.process_time()
            values[name] = estimate(chain.x, chain.y, chain.z)
            best[name] = min(best[name], time.process_time() - start)
    for name in PACKAGES:
        print(f"d = {dim}  {name:12} {best[name]:5.2f} CPU s  {values[name]:.12f}")
    del values["tigramite"]
    ours = best.pop("infoflow")
    ratio, spread = min(best.values()) / ours, np.ptp(list(values.values()))
    print(f"d = {dim}  {ratio:.1f} times as quick as the fastest peer; values span {spread:.1e}")
    return ratio >= 3 and spread <= 1e-6


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--repeats", type=int, default=2)
    n_repeats = parser.parse_args().repeats
    warnings.simplefilter("ignore", fl.EstimationWarning)
    passed = [compare(dim, n_repeats) for dim in (3, 5)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
