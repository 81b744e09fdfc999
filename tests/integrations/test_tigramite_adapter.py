import subprocess
import sys

import joblib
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


def linear_search(**options):
    """0 drives 1. The last rows are spoilt, and masked."""
    data = np.random.default_rng(0).normal(size=(300, 2))
    data[1:, 1] += data[:-1, 0]
    data[-20:] = 50 + np.arange(20)[:, None] if options else data[-20:]
    frame = DataFrame(data, mask=data >= 50)
    return PCMCI(frame, IndependenceTest(estimator="gaussian", rng=0, **options))


def links(graph):
    return np.argwhere(graph != "").tolist()


@pytest.mark.parametrize("method", ["run_pcmci", "run_pcmciplus"])
def test_pcmci_can_choose_its_level(method):
    assert links(getattr(linear_search(), method)(tau_max=1, pc_alpha=None)["graph"]) == [[0, 1, 1]]


def test_the_true_parents_have_the_best_criterion():
    criterion = linear_search().cond_ind_test.get_model_selection_criterion
    true, wrong, none = (criterion(1, parents, 1) for parents in ([(0, -1)], [(1, -1)], []))
    assert true == pytest.approx(-np.log(2), abs=0.2) and none == 0 and abs(wrong) < 0.05


def test_a_masks_letters_come_in_any_order():
    found = linear_search(mask_type="yx").run_pcmci(tau_max=1, alpha_level=0.001)
    assert links(found["graph"]) == [[0, 1, 1]]


def test_bootstraps_and_sliding_windows_find_the_link():
    search, options = linear_search(), {"tau_max": 1, "alpha_level": 1e-4}
    with joblib.parallel_config("sequential"):
        resampled = search.run_bootstrap_of("run_pcmci", options, boot_samples=3, seed=0)
    windows = search.run_sliding_window_of("run_pcmci", options, 70, 150)
    for found, name in ((resampled, "boot_results"), (windows, "window_results")):
        assert links(found["summary_results"]["most_frequent_links"]) == [[0, 1, 1]]
        assert len(set(found[name]["val_matrix"][:, 0, 1, 1])) == 3
