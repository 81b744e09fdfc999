"""A `LayerProfile` saved, converted, drawn and reported, and the methods of networks' results."""

import math
import re

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from matplotlib.text import Text

import infoflow as fl

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

INPUTS = np.random.default_rng(0).normal(size=(200, 1)) * np.linspace(0.5, 2, 12)
LABELS = np.where(INPUTS[:, 0] < -0.2, 3, 7)
MODEL = torch.nn.Sequential(torch.nn.Tanh(), torch.nn.ReLU())


@pytest.fixture(scope="module")
def history():
    return fl.LayerProfile.concat(
        fl.nn.probe(MODEL, sign * INPUTS, labels=LABELS, step=step, loss=1 / step, rng=0)
        for step, sign in ((1, 1), (5, -1))
    )


def noisy_flow(**options):
    with fl.nn.add_noise(MODEL, ["0", "1"], sigma=[0.1, 0.2]):
        return fl.nn.information_flow(MODEL, INPUTS[:30, :1], rng=0, **options)


def test_it_is_saved_and_converted_whole(history, tmp_path):
    history.to("bits").save(tmp_path / "profile.json")
    loaded, amounts = fl.load(tmp_path / "profile.json"), ["value", "low", "high", "stderr"]
    np.testing.assert_allclose(
        loaded.to_frame()[amounts] * math.log(2), history.to_frame()[amounts]
    )
    assert loaded.label_entropy * math.log(2) == pytest.approx(history.label_entropy)
    assert loaded == history.to("bits")


def test_depth_has_a_line_for_each_checkpoint_and_one_for_the_entropy(history):
    ax, frame = fl.plot(history, ax=Figure().subplots()), history.to_frame()
    expected = [*(frame.value[frame.step == step] for step in (1, 5)), [history.label_entropy] * 2]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines], expected)
    ax = fl.plot(history, kind="epochs", ax=Figure().subplots())
    np.testing.assert_allclose(ax.lines[1].get_ydata(), frame.value[frame.layer == "1"])


def test_the_report_names_the_best_layer_of_the_last_step(history, tmp_path):
    fl.report(history, path=tmp_path / "page.html")
    best = max(history.select(step=5).records, key=lambda record: record.value)
    page = (tmp_path / "page.html").read_text("utf-8")
    assert f"At step 5, layer {best.layer} tells the most" in page and f"{best.value:.3f}" in page


def test_classes_keep_their_names_and_shuffled_labels_are_shown(tmp_path):
    flow = noisy_flow(labels=LABELS[:30])
    figure = fl.plot(flow, kind="clusters", ax=Figure().subplots()).figure
    names = {text.get_text() for text in figure.findobj(Text) if "class " in text.get_text()}
    assert names == {"class 3", "class 7"}
    ax = fl.plot(flow, kind="labels", ax=Figure().subplots())
    assert ax.lines[1].get_ydata() == [flow.records[0].i_y_shuffled]
    fl.report(flow, path=tmp_path / "page.html")
    sentence = f"with shuffled labels it would read {flow.records[-1].i_y_shuffled:.3f}"
    assert sentence in (tmp_path / "page.html").read_text("utf-8")


def says(result, said, unsaid):
    paragraph, _, works = result.methods().partition("\n\n")
    assert [words for words in said if words not in paragraph] == []
    assert [words for words in unsaid if words in paragraph] == []
    years = re.findall(r"(?<=[a-z.] )\(?((?:19|20)\d\d)[);]", paragraph)
    assert set(years) == set(re.findall(r" \((\d{4})\)\. ", works))


def test_the_methods_say_what_ran(history):
    says(history, ["2 layers (0, 1) at 2 steps", "200 inputs", "logistic probes"], ["padding"])
    said = ["I(Y;T)", "σ = 0.1 to 0.2", "Barber", "permutation"]
    says(noisy_flow(labels=LABELS[:30]), said, ["propagation"])
    says(noisy_flow(method="propagation"), ["30 inputs", "propagation"], ["I(Y;T)", "Barber"])
    binned = fl.nn.information_flow(MODEL, INPUTS, bin_width=0.5)
    says(binned, ["bins of width 0.5", "not information"], ["noise"])
