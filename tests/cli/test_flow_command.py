import json

import numpy as np
import pytest
import torch
from click.testing import CliRunner

import infoflow as fl
from infoflow._cli import main

TASK = fl.datasets.one_neuron()
SOURCE = """
from torch import nn

def make():
    print("building")
    return nn.Sequential(nn.Linear(1, 1), nn.Tanh())
"""
NOISY = "--inputs task.npz --layers 1 --sigma 0.05 --seed 0"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "neuron_net.py").write_text(SOURCE)
    np.savez("task.npz", inputs=TASK.inputs, labels=TASK.labels)
    np.save("short.npy", [0, 1])
    weights = {"0.weight": torch.tensor([[1.0]]), "0.bias": torch.tensor([-2.0])}
    torch.save(weights, "early.pt")
    torch.save({"state_dict": {name: 5 * tensor for name, tensor in weights.items()}}, "late.pt")
    torch.save({"other": torch.zeros(1)}, "other.pt")
    torch.save(torch.nn.Linear(1, 1), "pickled.pt")


def flow(words):
    return CliRunner().invoke(main, ["flow", *words.split()])


def test_saved_weights_give_a_history_with_the_true_values():
    files = "--weights early.pt --weights late.pt --step 10 --step 500"
    result = flow(f"neuron_net:make {NOISY} {files} --json --save history.json")
    history = fl.load("history.json")
    assert json.loads(result.stdout) == history.to_dict()
    assert history.steps == [10, 500]
    truths = [TASK.information(1, -2, 0.05), TASK.information(5, -10, 0.05)]
    assert [record.i_x for record in history.records] == pytest.approx(truths, abs=0.01)


def test_a_file_may_be_named_and_the_default_output_is_a_table():
    lines = flow(f"neuron_net.py:make {NOISY} --weights late.pt").stdout.splitlines()
    assert lines[0].split() == ["layer", "I(X;T)", "I(Y;T)", "H(Bin(T))", "shuffled", "I(Y;T)"]
    assert lines[1].split()[:2] == ["1", "0.562"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"neuron_net {NOISY}", "must be module:function"),
        (f"neuron_net:missing {NOISY}", "has no attribute 'missing'"),
        (f"neuron_net:make {NOISY} --weights pickled.pt", "Pickled objects are refused"),
        (f"neuron_net:make {NOISY} --weights other.pt", "does not fit the model"),
        (f"neuron_net:make {NOISY} --labels short.npy", "labels has 2 rows"),
        (f"neuron_net:make {NOISY} --step 1 --step 2", "--step is given 2 times"),
        ("neuron_net:make --inputs task.npz --sigma 0.1", "--sigma needs --layers"),
        ("neuron_net:make --inputs task.npz", "has no noise"),
    ],
)
def test_bad_input_exits_2(words, message):
    result = flow(words)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_sigma_may_be_a_share_of_the_layers_spread():
    stored = json.loads(
        flow(f"neuron_net:make {NOISY} --relative --weights early.pt --json").stdout
    )
    spread = np.tanh(TASK.inputs - 2).std()
    assert stored["records"][0]["sigma"] == pytest.approx(0.05 * spread, rel=1e-4)


def test_probe_gives_what_the_function_does():
    rng = np.random.default_rng(0)
    inputs, sites = rng.normal(2, size=(200, 1)), rng.integers(2, size=200)
    labels = inputs[:, 0] + rng.normal(size=200) > 2
    np.savez("many.npz", inputs=inputs, labels=labels)
    np.save("sites.npy", sites)
    words = "probe neuron_net:make --inputs many.npz --given sites.npy --weights early.pt --seed 0"
    stored = json.loads(CliRunner().invoke(main, [*words.split(), "--json"]).stdout)
    expected = fl.nn.probe(torch.nn.Tanh(), inputs - 2, labels=labels, given=sites, rng=0)
    assert stored["records"][0]["value"] == pytest.approx(expected.records[0].value, abs=1e-3)
    assert "held-out I(Y;T|Z)" in CliRunner().invoke(main, words.split()).stdout


def test_probe_reads_tokens_and_takes_a_layer_as_the_condition(tmp_path):
    source = "from torch import nn\nmake = lambda: nn.Sequential(nn.Embedding(6, 3), nn.Tanh())\n"
    (tmp_path / "token_net.py").write_text(source)
    ids = (
        np.random.default_rng(0).integers(2, size=(80, 10)).cumsum(axis=1) + np.arange(80)[:, None]
    )
    np.savez("text.npz", inputs=ids % 6, labels=ids % 2)

    def probe(flags):
        words = f"probe token_net:make --inputs text.npz --layers 1 --seed 0 --json {flags}"
        return json.loads(CliRunner().invoke(main, words.split()).stdout)

    found = probe("--labels next_token --max-tokens 600")
    assert found["records"][0]["value"] == pytest.approx(np.log(3), abs=0.04)
    assert (found["n_samples"], found["settings"]["n_tokens"]) == (600, 720)
    assert probe("--discrete labels")["records"][0]["value"] == pytest.approx(np.log(2), abs=0.01)
    assert probe("--given 0")["records"][0]["value"] == 0
