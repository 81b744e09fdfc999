"""Figures 2 to 9, and what each is meant to show."""

import math

from scipy.stats import mannwhitneyu

from reproduce.classifier import designs
from reproduce.classifier.cases import BOUNDS, run_cases
from reproduce.classifier.pictures import (
    draw_against,
    draw_groups,
    draw_training,
    group_name,
    where,
)
from reproduce.drawing import panels
from reproduce.job import Job, Outcome, Row


def training(job: Job) -> Outcome:
    """Figure 2: the estimates over training."""
    found = run_cases(job, designs.training(job))
    figure, (ax,) = panels(width=7)
    draw_training(ax, found)
    ax.set_title(_title("I(X;Y|Z)", found))
    return Outcome({"training": figure}, found)


def rows(job: Job) -> Outcome:
    """Figure 3: the number of rows n."""
    found = run_cases(job, designs.rows(job))
    figure, (ax,) = panels(width=7)
    draw_against(ax, found, "n", "Rows n")
    ax.set_title("I(X;Y|Z), d = 5")
    return Outcome({"rows": figure}, found)


def neighbours(job: Job) -> Outcome:
    """Figure 4: the number of neighbours k."""
    return _by_group("neighbours", "I(X;Y|Z)", run_cases(job, designs.neighbours(job)))


def neighbours_by_rows(job: Job) -> Outcome:
    """Figure 5a: k and n together."""
    found = run_cases(job, designs.neighbours_by_rows(job))
    figure, axes = panels(len(designs.GRID_KS), sharey=True)
    for ax, k in zip(axes, designs.GRID_KS, strict=True):
        draw_against(ax, [row for row in found if row["k"] in (k, None)], "n", "Rows n")
        ax.set_title(f"I(X;Y|Z), d = 3, published k = {k}")
    return Outcome({"neighbours-by-rows": figure}, found)


def fixed_ratio(job: Job) -> Outcome:
    """Figure 5b: k in proportion to n."""
    found = run_cases(job, designs.fixed_ratio(job))
    figure, (ax,) = panels(width=7)
    draw_against(ax, found, "n", "Rows n")
    ax.set_title(f"I(X;Y|Z), d = 3, published k = n / {found[0]['n'] // designs.GRID_KS[0]:,}")
    return Outcome({"fixed-ratio": figure}, found)


def zero(job: Job) -> Outcome:
    """Figure 6: information that is zero."""
    return _by_group("zero", "I(X;Z|Y)", run_cases(job, designs.zero(job)))


def dimension(job: Job) -> Outcome:
    """Figure 7: the dimension d, and the ceiling that tau sets."""
    found = run_cases(job, designs.dimension(job))
    taus = {row["n"]: row["tau"] for row in found if row["tau"]}
    figure, axes = panels(len(taus))
    for ax, (n, tau) in zip(axes, taus.items(), strict=True):
        ax.axhline(math.log((1 - tau) / tau), color="0.6", linestyle="--", label="ceiling")
        draw_against(ax, where(found, n=n), "dim", "Dimension d")
        ax.set_title(f"I(X;Y|Z), n = {n:,}, τ = {tau:g}")
    return Outcome({"dimension": figure}, found)


def tanh(job: Job) -> Outcome:
    """Figure 8: X bent by tanh, with the Mann-Whitney test against MI-Diff."""
    outcome = _by_group("tanh", "I(tanh(0.05 X);Y|Z)", run_cases(job, designs.tanh(job)))
    outcome.summary["p-value of a smaller error than MI-Diff"] = smaller_error_pvalues(outcome.rows)
    return outcome


def additivity(job: Job) -> Outcome:
    """Figure 9: additivity and data processing."""
    found = run_cases(job, designs.additivity(job))
    first, second = (where(found, quantity=part) for part in designs.PARTS)
    sums = [_add(one, other) for one, other in zip(first, second, strict=True)]
    figure, axes = panels(3, sharey=True)
    titles = ("I(X;Y₁|Z)", "I(X;Y₂|Y₁,Z)", f"Their sum; d = 5, n = {found[0]['n']:,}")
    for ax, part, title in zip(axes, (first, second, sums), titles, strict=True):
        draw_against(ax, part, "rho", "Correlation ρ")
        ax.set_title(title)
    holds = all(
        part[bound] < whole["truth"]
        for part, whole in zip(first, sums, strict=True)
        for bound in BOUNDS
    )
    return Outcome({"additivity": figure}, found + sums, {"data processing holds": holds})


def smaller_error_pvalues(found: list[Row]) -> dict[str, float]:
    """One-sided, on absolute errors: the LDR of each group against MI-Diff's DV."""
    errors: dict[str, list[float]] = {}
    baseline: list[float] = []
    for row in found:
        group = baseline if row["method"] == "MI-Diff" else errors.setdefault(group_name(row), [])
        group.append(abs(row["value"] - row["truth"]))
    return {
        name: float(mannwhitneyu(own, baseline, alternative="less").pvalue)
        for name, own in errors.items()
        if baseline
    }


def _add(one: Row, other: Row) -> Row:
    runs = [
        {
            "alternatives": {
                bound: a["alternatives"][bound] + b["alternatives"][bound] for bound in BOUNDS
            }
        }
        for a, b in zip(one["runs"], other["runs"], strict=True)
    ]
    totals = {name: one[name] + other[name] for name in ("truth", "value", *BOUNDS)}
    warned = one["warned"] or other["warned"]
    return one | totals | {"quantity": "sum", "warned": warned, "runs": runs}


def _by_group(name: str, quantity: str, found: list[Row]) -> Outcome:
    figure, (ax,) = panels(width=7)
    draw_groups(ax, found)
    ax.set_title(_title(quantity, found))
    return Outcome({name: figure}, found)


def _title(quantity: str, found: list[Row]) -> str:
    return f"{quantity}, d = {found[0]['dim']}, n = {found[0]['n']:,}"
