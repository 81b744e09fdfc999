import subprocess
import sys

import numpy as np
import pytest
from tigramite.data_processing import DataFrame
from tigramite.pcmci import PCMCI

import infoflow as fl
from infoflow.integrations.tigramite import IndependenceTest


def chain(n_rows=400):
    """0 drives 1 through its square, which a correlation misses, and 1 drives 2."""
    data = np.random.default_rng(0).normal(size=(n_rows, 3))
    data[1:, 1] += data[:-1, 0] ** 2
    data[1:, 2] += 0.6 * data[:-1, 1]
    return data


@pytest.mark.parametrize("method", ["run_pcmci", "run_pcmciplus"])
def test_pcmci_finds_a_nonlinear_chain(method):
    search = PCMCI(DataFrame(chain()), cond_ind_test=IndependenceTest(rng=0), verbosity=1)
    level = {"alpha_level": 0.005} if method == "run_pcmci" else {}
    found = getattr(search, method)(tau_max=1, pc_alpha=0.005, **level)
    assert np.argwhere(found["graph"] != "").tolist() == [[0, 1, 1], [1, 2, 1]]


def test_lags_masks_and_kinds_reach_the_test():
    data = chain()
    data[:, 0] = np.digitize(data[:, 0], [-1, 0, 1])
    mask, kinds = np.zeros((2, *data.shape), dtype=int)
    mask[300:], kinds[:, 0] = 1, 1
    test = IndependenceTest(mask_type="y", rng=3)
    test.set_dataframe(DataFrame(data, mask=mask, data_type=kinds))
    expected = fl.independence_test(
        data[1:299, 0], data[2:300, 1], given=data[1:299, 2], discrete="x", rng=3
    )
    found = test.run_test([(0, -1)], [(1, 0)], [(2, -1)], tau_max=1, alpha_or_thres=0.05)
    assert found == pytest.approx((expected.statistic, expected.pvalue, True), rel=1e-9, abs=0)


def test_misuse_is_named():
    with pytest.raises(fl.InputError, match="set_dataframe"):
        IndependenceTest().run_test([(0, -1)], [(1, 0)])
    with pytest.raises(fl.InputError, match="mask_type"):
        IndependenceTest(mask_type="w")


def test_tigramite_is_never_imported():
    code = "import sys, infoflow.integrations.tigramite; sys.exit('tigramite' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
