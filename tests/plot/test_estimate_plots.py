import io
import math
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from report_examples import make_estimate

import infoflow as fl


def draw(result):
    return fl.plot(result, ax=Figure().subplots())


def marks(ax):
    return [line.get_xydata().tolist() for line in ax.lines]


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_a_default_estimate_shows_its_names_value_and_interval():
    z, u, v = np.random.default_rng(0).normal(size=(3, 200))
    data = {"dose": z + u, "pulse": z + u + v, "age": z}
    found = fl.mutual_information("dose", "pulse", given="age", data=data, rng=0)
    ax = fl.plot(found)
    plt.close(ax.figure)
    assert ax.get_title() == f"I(dose; pulse | age) = {found.value:.4f} nats"
    assert marks(ax)[:2] == [[[end, 0] for end in found.interval], [[found.value, 0]]]


def test_several_estimates_share_the_unit_of_the_first():
    ax = draw([make_estimate(value=1, unit="bits"), make_estimate(value=2 * math.log(2))])
    assert marks(ax)[:2] == [[[1, 0]], [[pytest.approx(2), 1]]]
    assert ax.get_xlabel() == "bits"


def test_rows_are_named_by_what_tells_them_apart():
    first, second = (make_estimate(variables={"x": (name,), "y": ("c",)}) for name in "ab")
    assert labels(draw([first, second])) == ["I(a; c)", "I(b; c)"]
    assert labels(draw([make_estimate(), make_estimate(estimator="density")])) == ["ksg", "density"]
    assert labels(draw((first, first))) == ["#1", "#2"]
    assert labels(draw({"$before": first, 2: second})) == ["$before", "2"]


def test_an_unbounded_end_is_an_arrow_at_the_edge():
    ax = draw([make_estimate(interval=(0.1, math.inf)), make_estimate(value=math.inf)])
    arrows = [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == ">"]
    assert arrows == [[[ax.get_xlim()[1], row]] for row in (0, 1)]


@pytest.mark.parametrize("scale", [1e-9, 1.5e-5, 1e12])
def test_tiny_and_huge_ticks_stay_apart(scale):
    ax = draw(make_estimate(value=-scale, interval=(-3 * scale, scale)))
    ax.figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert ax.get_xticklabels()[0].get_text().startswith("−")


def test_a_letter_that_the_default_font_lacks_comes_from_another():
    # Matplotlib ships STIX, which has this hiragana.
    ax = draw({"の": make_estimate(variables={"x": ("の",)})})
    with warnings.catch_warnings(action="error"):
        ax.figure.savefig(io.BytesIO(), format="png")
    assert len(ax.title.get_fontfamily()) == 2


@pytest.mark.parametrize(("given", "cause"), [([], "nothing"), ([1.0], "of float"), (3, "not int")])
def test_other_things_are_refused(given, cause):
    with pytest.raises(fl.InputError, match=cause):
        fl.plot(given)
