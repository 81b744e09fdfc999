import dataclasses
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import infoflow as fl

BIT = math.log(2)


def example(**changes):
    fields = {
        "value": BIT,
        "stderr": BIT / 4,
        "interval": (BIT / 2, 2 * BIT),
        "pointwise": [0, 2 * BIT],
        "alternatives": {"dv": -BIT},
        "trace": {"epoch": [1, 2], "dv": [[0, BIT]]},
        "estimator": "classifier",
        "settings": {"hidden": (4, 4), "k": np.int64(2)},
        "n_samples": 2,
        "seed": 0,
        "warnings": ("too few rows",),
    }
    return fl.Estimate(**fields | changes)


def test_bits_convert_every_amount_and_nothing_else():
    bits = example().to("bits")
    assert (bits.unit, float(bits), bits.stderr) == ("bits", 1, 0.25)
    assert (bits.interval, bits.alternatives) == ((0.5, 2), {"dv": -1})
    assert bits.pointwise.tolist() == [0, 2]
    assert (bits.trace["dv"].tolist(), bits.trace["epoch"].tolist()) == ([[0, 1]], [1, 2])
    assert bits.to("bits") == bits
    assert bits.to("nats") == example()
    with pytest.raises(fl.InputError, match="unit"):
        bits.to("bans")


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(value=st.floats())
def test_any_float_survives_strict_json(value, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "estimate.json"
    example(value=value, pointwise=[value, 0]).save(path)
    json.loads(path.read_text(), parse_constant=pytest.fail)
    loaded = fl.load(path)
    np.testing.assert_array_equal([loaded.value, *loaded.pointwise], [value, value, 0])
    assert loaded == example(value=value, pointwise=[value, 0])


def test_is_frozen_and_not_iterable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        example().value = 0
    with pytest.raises(ValueError, match="read-only"):
        example().pointwise[0] = 1
    with pytest.raises(TypeError):
        iter(example())


def test_repr_gives_the_value_interval_and_warnings():
    text = repr(example().to("bits"))
    assert all(part in text for part in ("1.0000 bits", "[0.5000, 2.0000]", "too few rows"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not valid JSON"),
        ("[]", "no format_version"),
        (json.dumps(example().to_dict() | {"format_version": 999}), "Upgrade"),
        (json.dumps(example().to_dict() | {"kind": "other"}), "unknown kind"),
        (json.dumps(example().to_dict() | {"value": "much"}), "damaged"),
    ],
    ids=["cut short", "foreign", "newer", "unknown", "damaged"],
)
def test_a_file_that_cannot_be_loaded_says_why(text, message, tmp_path):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(fl.InputError, match=message):
        fl.load(tmp_path / "result.json")
