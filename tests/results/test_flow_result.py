import json
import math
from dataclasses import replace

import numpy as np
import pytest
from flow_examples import make_flow

import infoflow as fl

concat = fl.InformationFlow.concat


def test_a_history_is_in_order_of_step_and_then_in_forward_order():
    history = concat([concat([make_flow(9), make_flow(0)]), make_flow(3).to("bits")])
    frame = history.to_frame()
    assert list(frame.columns[:9]) == [
        *("step", "layer", "i_x", "i_x_low", "i_x_high", "i_y", "i_y_low", "i_y_high"),
        "binned_entropy",
    ]
    assert (frame.step.tolist(), frame.layer.tolist()) == ([0, 0, 3, 3, 9, 9], ["b", "a"] * 3)
    assert frame.i_y.tolist() == pytest.approx([0.5] * 6)
    assert history.warnings == ("note",)
    assert [part["seed"] for part in history.diagnostics["parts"]] == [9, 0, 3]
    assert history.select(step=9, layer="a").records[0].i_x == 2


def test_each_steps_points_keep_their_own_classes():
    names = [("10", "30"), ("2", "10"), ("cat", "dog")]
    parts = [replace(make_flow(step), class_names=own) for step, own in enumerate(names)]
    history = concat([concat(parts[:2]), parts[2]])
    assert history.class_names == ("2", "10", "30", "cat", "dog")
    for record in history.records:
        found = tuple(history.class_names[code] for code in record.clusters.classes)
        assert found == names[record.step]


def test_results_without_a_step_are_numbered():
    assert concat([make_flow(None)] * 3).steps == [0, 1, 2]


def test_bits_convert_every_amount_but_not_the_loss():
    nats, bits = make_flow(1).to_frame(), make_flow(1).to("bits").to_frame()
    np.testing.assert_allclose(bits.iloc[:, 2:-1] * math.log(2), nats.iloc[:, 2:-1])
    assert bits.loss.equals(nats.loss)


def test_saving_gives_strict_json_that_loads_back(tmp_path):
    history = concat([make_flow(0, i_y=math.nan), make_flow(5)])
    history.save(tmp_path / "history.json")
    json.loads((tmp_path / "history.json").read_text(), parse_constant=pytest.fail)
    loaded = fl.load(tmp_path / "history.json")
    assert loaded == history
    assert loaded.to_frame().equals(history.to_frame())
    assert loaded.records[-1].clusters == history.records[-1].clusters


def test_the_repr_shows_bounds_and_escapes_names_in_notebooks():
    flow = make_flow(0, layers=["<b>"])
    assert "4.000 [3.900, 4.200]" in repr(flow)
    assert "<b>" not in flow._repr_html_()


def test_mistakes_are_named():
    with pytest.raises(fl.InputError, match="one or more"):
        concat([])
    with pytest.raises(fl.InputError, match="n_samples is both 100 and 7"):
        concat([make_flow(0), make_flow(1, n_samples=7)])
    with pytest.raises(fl.InputError, match=r"no layer 'c'; the layers are \['b', 'a'\]"):
        make_flow(0).select(layer="c")
