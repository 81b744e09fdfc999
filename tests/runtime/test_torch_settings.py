"""Our fits give the same numbers whatever the caller has set, and leave that as it is."""

from contextlib import contextmanager
from functools import cache, partial

import numpy as np
import pytest
import torch

import infoflow as fl
from infoflow.nn._sandbox import borrowed_generators

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, NOISE = np.random.default_rng(0).normal(size=(2, 300))


@contextmanager
def setting(read, write, value):
    before = read()
    write(value)
    try:
        yield
        assert read() == value
    finally:
        write(before)


SETTINGS = {
    "autocast": partial(torch.autocast, "cpu"),
    "inference": torch.inference_mode,
    "no_grad": torch.no_grad,
    "device": partial(torch.device, "meta"),
    "dtype": partial(setting, torch.get_default_dtype, torch.set_default_dtype, torch.float64),
    "matmul": partial(
        setting, torch.get_float32_matmul_precision, torch.set_float32_matmul_precision, "medium"
    ),
    "deterministic": partial(
        setting,
        torch.are_deterministic_algorithms_enabled,
        torch.use_deterministic_algorithms,
        True,
    ),
}


def classify():
    estimator = fl.Classifier(n_trials=2, epochs=2)
    return fl.mutual_information(X, X**2 + NOISE, estimator=estimator, rng=0, n_jobs=1).value


usual_value = cache(classify)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_fit_ignores_the_callers_setting(name):
    expected = usual_value()
    with SETTINGS[name]():
        assert classify() == expected


def test_the_generator_of_the_models_device_is_seeded_and_restored(monkeypatch):
    states = ["the user's"]
    monkeypatch.setattr(torch.mps, "device_count", lambda: 1)
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with borrowed_generators(7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "the user's"
