import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_files import open_table

from infoflow._inputs import Column
from infoflow._inputs.gap_codes import gap_code_warnings

ORDINARY = {
    "normal": lambda rng: rng.normal(size=500).round(1),
    "heavy tails, resampled": lambda rng: rng.choice(rng.standard_t(3, size=500), 500),
    "rain": lambda rng: np.maximum(rng.normal(size=500), 0).round(1) * 10,
    "counts": lambda rng: rng.poisson(3, size=500),
    "ratings": lambda rng: rng.integers(1, 10, size=500),
    "percentages": lambda rng: rng.integers(100, size=500),
    "two settings": lambda rng: rng.choice([0, 9999], size=500),
}


def warned(values):
    return gap_code_warnings([Column("a", np.asarray(values, dtype=float))])


@pytest.mark.parametrize("kind", ORDINARY)
def test_ordinary_columns_get_no_warning(kind):
    rng = np.random.default_rng(0)
    assert not any(warned(ORDINARY[kind](rng)) for _ in range(50))


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(["normal", "rain", "counts", "ratings"]),
    st.sets(st.sampled_from([-9999, -9998, -99.99, 999, 99]), min_size=1, max_size=2),
    st.integers(3, 200),
)
def test_each_usual_code_is_named_with_its_flag(kind, codes, n_rows):
    values = np.r_[ORDINARY[kind](np.random.default_rng(0)), np.repeat(list(codes), n_rows)]
    for code, message in zip(sorted(codes), warned(values), strict=True):
        assert f"--missing {code})" in message


@pytest.mark.parametrize("code", [0, -32768, 1e20])
def test_any_value_that_repeats_far_off_is_named(code):
    pressure = np.random.default_rng(0).normal(1013, 5, size=200)
    (message,) = warned(np.r_[pressure, [code] * 5])
    assert f"value {code:g} repeats in 'a'" in message


@pytest.mark.parametrize(("flags", "n_warnings"), [({}, 1), ({"missing": ["-9999"]}, 0)])
def test_a_command_warns_once_until_the_code_is_declared(flags, n_warnings, capsys):
    open_table("a,b\n1.5,2\n2.5,4\n3,3\n-9999,-9999\n-9999,-9999\n", **flags).read(["*"])
    assert capsys.readouterr().err.count("-9999 repeats in 'a', 'b'") == n_warnings
