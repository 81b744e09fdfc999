"""`infoflow flow` over saved weights: on a cluster, and killed and resumed."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main
from infoflow._cli.network_files import ModelSource

SOURCE = """
import os, signal
from torch import nn

class Net(nn.Sequential):
    def load_state_dict(self, weights):
        with open(os.path.join(os.path.dirname(__file__), "loaded"), "a") as log:
            print(int(weights["0.weight"]), os.getpid(), file=log)
        if os.environ.get("FATAL_WEIGHT") == str(int(weights["0.weight"])):
            os.kill(os.getpid(), signal.SIGKILL)
        super().load_state_dict(weights)

def make():
    return Net(nn.Linear(1, 1), nn.Tanh())
"""
WORDS = [
    *("flow", "swept_net:make", "--inputs=task.npz", "--layers=1", "--sigma=0.1", "--json"),
    *(f"--weights={weight}.pt" for weight in (1, 2, 3)),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("swept_net.py").write_text(f"{SOURCE}# {tmp_path}\n")  # so that each test imports its own
    task = fl.datasets.one_neuron()
    np.savez("task.npz", inputs=task.inputs, labels=task.labels)
    for weight in (1, 2, 3):
        save_weights(f"{weight}.pt", weight)


def save_weights(name, weight):
    torch.save({"0.weight": torch.full((1, 1), weight), "0.bias": torch.tensor([-2.0])}, name)


def sweep(*words):
    result = CliRunner().invoke(main, [*WORDS, *words])
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def take_loads():
    """The (weight, process) of each load since the last call."""
    lines = Path("loaded").read_text().splitlines()
    Path("loaded").unlink()
    return [tuple(map(int, line.split())) for line in lines]


def test_a_killed_sweep_ends_as_an_unbroken_one_with_its_seed(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("FATAL_WEIGHT", "3")
        command = [sys.executable, "-m", "infoflow", *WORDS, "--checkpoint=kept"]
        assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    take_loads()
    resumed = sweep("--checkpoint=kept")
    assert [weight for weight, _ in take_loads()] == [1, 3]  # the first only checks the model
    assert resumed == sweep(f"--seed={resumed['seed']}")


@pytest.mark.parametrize(
    ("change", "words", "message"),
    [
        (lambda: save_weights("2.pt", 7), [], "other data"),
        (lambda: np.savez("task.npz", inputs=[[1.0], [2.0]]), [], "other data"),
        (lambda: Path("swept_net.py").write_text(SOURCE.replace("Tanh", "ReLU")), [], "other data"),
        (lambda: None, ["--sigma=0.2"], "sigma was [0.1] and is now [0.2]"),
    ],
    ids=["weights", "inputs", "model", "sigma"],
)
def test_a_checkpoint_of_another_sweep_is_refused(change, words, message):
    sweep("--checkpoint=kept")
    change()
    result = CliRunner().invoke(main, [*WORDS, "--checkpoint=kept", *words])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_workers_share_the_files_and_give_the_local_history(client, shared_cluster):
    remote = sweep("--seed=0", "--device=cpu", "--scheduler", shared_cluster.address)
    assert {process for _, process in take_loads()[1:]} <= {it.pid for it in shared_cluster.workers}
    assert remote == sweep("--seed=0", "--device=cpu")


def test_a_worker_that_cannot_see_the_model_says_so():
    source = ModelSource.find("swept_net:make")
    Path("swept_net.py").unlink()
    with pytest.raises(fl.InputError, match="every worker must see the model's file"):
        source.build(0)
