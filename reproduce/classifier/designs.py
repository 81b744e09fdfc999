"""The cases of figures 2 to 9.

Sizes and options are the paper's where its text gives them. The grids of n, k, d and rho, and
MI-Diff's other epochs, show only on its plots' axes, and are our own choice.
"""

from itertools import product

from reproduce.classifier.cases import AUTO, DEFAULT, Case, Chain, Method, mi_diff, published
from reproduce.job import Job

GRID_KS = (5, 10, 20)
PARTS = ("x;y1|z", "x;y2|y1,z")


def training(job: Job) -> list[Case]:
    return list(product([Chain(_usual_n(job), 3)], [published(), mi_diff(), DEFAULT]))


def rows(job: Job) -> list[Case]:
    sizes = job.sized(quick=(1000, 2000, 4000), paper=(10_000, 20_000, 40_000, 80_000))
    return list(product([Chain(n, 5) for n in sizes], [published(), mi_diff(), DEFAULT]))


def neighbours(job: Job) -> list[Case]:
    methods = [*map(published, (2, 10, 20)), mi_diff(), mi_diff(600), DEFAULT]
    return list(product([Chain(_usual_n(job), 5)], methods))


def neighbours_by_rows(job: Job) -> list[Case]:
    return list(product(_grid_chains(job), [*map(published, GRID_KS), DEFAULT]))


def fixed_ratio(job: Job) -> list[Case]:
    pairs = zip(_grid_chains(job), GRID_KS, strict=True)
    return [(chain, method) for chain, k in pairs for method in (published(k), DEFAULT)]


def zero(job: Job) -> list[Case]:
    draws = job.grid(range(job.sized(quick=3, paper=10)), sparse=range(3))
    chains = [Chain(_usual_n(job), 3, "x;z|y", draw=draw) for draw in draws]
    return list(product(chains, [published(), published(10), mi_diff(150), mi_diff(), DEFAULT]))


def dimension(job: Job) -> list[Case]:
    sizes = job.sized(quick=(2000, 4000), paper=(200_000, 1_000_000))
    cases = []
    # The paper's claim about its larger sample concerns the highest dimension.
    for n, tau, few in zip(sizes, (3e-5, 1e-6), [(5, 15, 25), (25,)], strict=True):
        chains = [Chain(n, dim, sigma_y=3.0) for dim in job.grid((1, 5, 15, 25), sparse=few)]
        ours = job.grid([Method("default", tau=tau), AUTO], sparse=[])
        cases += product(chains, [published(tau=tau), *ours])
    return cases


def tanh(job: Job) -> list[Case]:
    # Five draws a side are the fewest that can give a p-value under 0.01.
    draws = job.grid(range(job.sized(quick=5, paper=10)), sparse=range(5))
    chains = [Chain(_usual_n(job), 1, tanh=0.05, draw=draw) for draw in draws]
    ks = job.grid((2, 10), sparse=(2,))
    return list(product(chains, [*map(published, ks), mi_diff(), DEFAULT]))


def additivity(job: Job) -> list[Case]:
    n = job.sized(quick=4000, paper=200_000)
    correlations = job.grid((0.0, 0.2, 0.4), sparse=(0.0, 0.4))
    chains = [Chain(n, 5, part, rho=rho) for rho in correlations for part in PARTS]
    return list(product(chains, [published(), DEFAULT]))


def _usual_n(job: Job) -> int:
    return job.sized(quick=4000, paper=80_000)


def _grid_chains(job: Job) -> list[Chain]:
    return [Chain(_usual_n(job) // share, 3) for share in (4, 2, 1)]
