"""The runner of the papers' experiments: resuming, refusing, and the numbers that it writes."""

import csv
import json

import numpy as np
import pytest
from click.testing import CliRunner

from reproduce.__main__ import main
from reproduce.classifier.cases import DEFAULT, Chain, Method, run_cases
from reproduce.classifier.figures import smaller_error_pvalues
from reproduce.job import Job
from reproduce.networks import training
from reproduce.networks.entropy_peers import kernel_entropy, neighbour_entropy
from reproduce.networks.wasserstein import smoothed_distance
from reproduce.store import Refusal, Store


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def stop():
    raise KeyboardInterrupt


def test_a_finished_point_is_not_computed_again(tmp_path):
    Store(tmp_path, {}).keep("point", {"ks": (2, 3)}, lambda: {"value": 0.1})
    again = Store(tmp_path, {}).keep("point", {"ks": (2, 3)}, lambda: {"value": 9})
    assert again == {"value": 0.1}


def test_a_stopped_point_leaves_nothing_behind(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Store(tmp_path, {}).keep("point", {}, stop)
    assert list((tmp_path / "points").iterdir()) == []


def test_a_point_with_other_settings_is_refused(tmp_path):
    store = Store(tmp_path, {})
    store.keep("point", {"k": 2}, dict)
    with pytest.raises(Refusal, match="k was 2 and is now 3"):
        store.keep("point", {"k": 3}, dict)


def test_a_damaged_point_is_named(tmp_path):
    store = Store(tmp_path, {})
    store.path("point").write_text("{")
    with pytest.raises(Refusal, match=r"point\.json is damaged"):
        store.keep("point", {}, dict)


def test_an_experiment_writes_its_results_resumes_and_refuses_another_size(tmp_path):
    assert run("neuron", "--out", tmp_path).exit_code == 0
    assert (tmp_path / "neuron.png").read_bytes().startswith(b"\x89PNG")
    table = (tmp_path / "neuron.csv").read_text()
    rows = list(csv.DictReader(table.splitlines()))
    assert rows == sorted(rows, key=lambda row: int(row["epoch"]))
    assert max(abs(float(row["default"]) - float(row["truth"])) for row in rows) < 0.02
    assert json.loads((tmp_path / "neuron.json").read_text())["size"] == "quick"

    lost, *kept = sorted((tmp_path / "points").iterdir())
    lost.unlink()
    written = [path.stat().st_mtime_ns for path in kept]
    assert run("neuron", "--out", tmp_path).exit_code == 0
    assert (tmp_path / "neuron.csv").read_text() == table
    assert [path.stat().st_mtime_ns for path in kept] == written

    refused = run("neuron", "--size", "paper", "--out", tmp_path)
    assert refused.exit_code == 2
    assert "size was 'quick' and is now 'paper'" in refused.stderr


@pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")
def test_more_trials_add_to_those_that_are_done(tmp_path):
    cases = [(Chain(200, 1), method) for method in (DEFAULT, Method("as published", k=2, epochs=5))]
    (default,) = run_cases(Job(Store(tmp_path, {}), most_trials=0), cases)
    _, one = run_cases(Job(Store(tmp_path, {}), most_trials=1), cases)
    _, two = run_cases(Job(Store(tmp_path, {}), n_jobs=2), cases)
    assert default["value"] == pytest.approx(default["truth"], abs=0.3)
    assert two["runs"][0] == one["runs"][0] != two["runs"][1]
    assert two["value"] == pytest.approx(np.mean([trial["value"] for trial in two["runs"]]))


def test_training_in_stretches_keeps_the_optimisers_state(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "checkpoint_epochs", lambda job: [0, 1, 3])
    *_, last = training.checkpoints(Job(Store(tmp_path, {})), training.Recipe())
    batches_per_epoch = 13
    assert {state["step"] for state in last.state["moments"]} == {3 * batches_per_epoch}


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "needs --data"), (["--data", "absent.csv", "--columns", "a,b"], "absent.csv")],
)
def test_traffic_asks_for_a_file(tmp_path, options, message):
    result = run("traffic", "--out", tmp_path, *options)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_mann_whitney_test_compares_errors_and_not_values():
    def rows(method, errors):
        shared = {"method": method, "k": None, "epochs": None, "truth": 1}
        return [shared | {"value": 1 + error} for error in errors]

    found = rows("default", [-0.01, 0.02, -0.03]) + rows("MI-Diff", [0.5, -0.6, 0.7])
    assert smaller_error_pvalues(found) == {"default": pytest.approx(1 / 20)}


@pytest.mark.parametrize("estimator", [neighbour_entropy, kernel_entropy])
def test_the_peers_find_a_gaussians_entropy(estimator):
    rows = np.random.default_rng(0).normal(size=(2000, 2))
    assert estimator(rows) == pytest.approx(np.log(2 * np.pi * np.e), abs=0.1)


def test_the_smoothed_distance_of_a_shift_is_its_length():
    pytest.importorskip("ot")
    rows = np.random.default_rng(0).uniform(-0.5, 0.5, (20, 2))
    shifted = rows + np.array([0.03, 0.04])
    assert smoothed_distance(rows, shifted, 0.5, 14) == pytest.approx(0.05, rel=0.08)
