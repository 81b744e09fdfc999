import math

import numpy as np
import pytest

import infoflow as fl


@pytest.mark.parametrize(
    ("weight", "bias", "expected"),
    [(1, 0, 1.3595), (1, -2, 1.0226), (2, -4, 0.6031), (5, -10, 0.5623)],
)
def test_one_neuron_information(weight, bias, expected):
    assert fl.datasets.one_neuron().information(weight, bias, 0.05) == pytest.approx(
        expected, abs=1e-4
    )


def test_a_sharp_neuron_keeps_only_the_label():
    task = fl.datasets.one_neuron()
    assert task.information(50, -100, 0.05) == pytest.approx(task.label_entropy)


def test_twelve_bit_holds_every_pattern_once():
    task = fl.datasets.twelve_bit()
    assert np.unique(task.inputs, axis=0).shape == (4096, 12)
    assert task.labels.sum() == 2118
    assert task.input_entropy == pytest.approx(12 * math.log(2))
