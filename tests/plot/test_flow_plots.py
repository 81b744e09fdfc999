import io
import math

import matplotlib.pyplot as plt
import numpy as np
import pytest
from flow_examples import make_flow
from matplotlib.figure import Figure
from matplotlib.text import Text

import infoflow as fl

HISTORY = fl.InformationFlow.concat(make_flow(step) for step in (0, 1, 9, 99))


def draw(result, kind=None):
    ax = Figure().subplots()
    assert fl.plot(result, kind=kind, ax=ax) is ax
    return ax


def test_the_plane_has_a_point_per_record():
    points = [
        dots.get_offsets() for dots in draw(HISTORY).collections if dots.get_array() is not None
    ]
    frame = HISTORY.to_frame()
    for layer, drawn in zip(HISTORY.layers, points, strict=True):
        np.testing.assert_allclose(drawn, frame[frame.layer == layer][["i_x", "i_y"]])


def test_a_history_shows_its_bounds_and_loss_in_its_unit():
    ax = draw(HISTORY.to("bits"), "epochs")
    np.testing.assert_allclose(ax.lines[0].get_ydata()[[0, -1]], np.array([4, 2]) / math.log(2))
    band = ax.collections[0].get_paths()[0].vertices[:, 1] * math.log(2)
    assert (band.min(), band.max()) == pytest.approx((1.9, 4.2))
    assert ax.figure.axes[1].lines[0].get_ydata().tolist() == [1, 0.5, 0.1, 0.01]
    assert ax.get_ylabel() == "I(X;T) (bits)"


@pytest.mark.parametrize("kind", ["plane", "epochs", "labels", "binned", "clusters", "distances"])
def test_names_are_shown_as_typed(kind):
    name = r"_$\notmath{$"
    figure = draw(make_flow(None, layers=[name], n_units=1), kind).figure
    figure.savefig(io.BytesIO(), format="svg")  # mathtext would raise here
    assert any(name in text.get_text() for text in figure.findobj(Text))


def test_without_labels_there_is_no_plane_and_no_figure_is_left_open():
    flow, figures = make_flow(0, i_y=math.nan), plt.get_fignums()
    assert draw(flow).get_xlabel() == "Step"
    with pytest.raises(fl.InputError, match="noise and labels; try kind='epochs'"):
        fl.plot(flow, kind="plane")
    assert plt.get_fignums() == figures


def test_a_trace_shows_the_mean_of_its_trials():
    trace = {"epoch": [0, 5], "dv": [[0.0, 1.0], [0.2, 2.0]]}
    estimate = fl.Estimate(value=1.5, trace=trace, estimator="classifier", n_samples=9, seed=0)
    assert draw(estimate).lines[2].get_xydata().tolist() == [[0, 0.1], [5, 1.5]]


def test_mistakes_are_named():
    with pytest.raises(fl.InputError, match="kind must be one of 'plane'"):
        fl.plot(HISTORY, kind="pie")
    with pytest.raises(fl.InputError, match="not list"):
        fl.plot([HISTORY])
    with pytest.raises(fl.InputError, match="no training trace"):
        draw(fl.Estimate(value=1, estimator="ksg", n_samples=9, seed=0), kind="trace")
