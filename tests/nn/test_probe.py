"""`probe` and `activations`, against known truths and against pooling done by hand."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from scipy.special import entr, expit
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_sequence
from torch.utils.data import DataLoader, TensorDataset

import infoflow as fl
from infoflow.nn import activations, probe

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

N_ROWS = 1200


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Keep(nn.Module):
    """Spreads the first few coordinates over 24 units, and passes on only those coordinates."""

    def __init__(self, count):
        super().__init__()
        self.count, self.units = count, nn.Sequential(nn.Linear(count, 24), nn.Tanh())

    def forward(self, u):
        self.units(u[:, : self.count])
        return u[:, : self.count]


def funnel():
    return nn.Sequential(Keep(2), Keep(1))


def latent(seed=0):
    rng = np.random.default_rng(seed)
    return rng, rng.normal(size=(N_ROWS, 2))


def values(profile):
    return [record.value for record in profile.records]


def test_a_class_has_its_true_information_in_each_layer():
    rng, u = latent()
    labels = rng.random(N_ROWS) < expit(2 * u.sum(axis=1))
    nodes, weights = np.polynomial.hermite_e.hermegauss(60)
    weights, chances = weights / weights.sum(), expit(2 * np.add.outer(nodes, nodes))
    truths = [
        math.log(2) - weights @ (entr(chances) + entr(1 - chances)) @ weights,
        math.log(2) - weights @ (entr(chances @ weights) + entr(1 - chances @ weights)),
    ]
    profile = probe(funnel(), u, labels=labels, layers="*.units", rng=0)
    frame = profile.to_frame()
    assert list(frame.layer) == ["0.units", "1.units"]
    assert list(frame.value) == pytest.approx(truths, abs=0.05)
    assert ((frame.low < truths) & (frame.high > truths)).all()
    assert profile.label_entropy == pytest.approx(math.log(2), abs=0.005)


def test_a_continuous_label():
    rng, u = latent()
    labels = u.sum(axis=1) + rng.normal(size=N_ROWS)
    profile = probe(funnel(), u, labels=labels, layers="*.units", rng=0)
    assert values(profile) == pytest.approx([math.log(3) / 2, math.log(1.5) / 2], abs=0.06)
    assert math.isnan(profile.label_entropy)


def test_unrelated_labels_read_zero_where_the_flow_reads_their_entropy():
    rng, u = latent()
    model, labels = funnel(), rng.integers(4, size=N_ROWS)
    fl.nn.add_noise(model, "0.units", sigma=1e-4)
    assert values(probe(model, u, labels=labels, rng=0))[0] < 0.02
    flow = fl.nn.information_flow(model, u, labels=labels, rng=0)
    assert flow.records[0].i_y_shuffled == pytest.approx(math.log(4), abs=0.01)
    assert any("shuffled" in text and "probe" in text for text in flow.warnings)


def test_a_nuisance_that_only_follows_the_class_is_removed_by_it():
    rng, u = latent()
    classes = rng.integers(2, size=N_ROWS)
    nuisance, inputs = classes ^ (rng.random(N_ROWS) < 0.1), u + 3 * classes[:, None]
    measure = partial(probe, funnel(), inputs, labels=nuisance, layers="0.units", rng=0)
    assert values(measure())[0] > 0.25
    found = measure(given=classes)
    assert values(found)[0] < 0.01
    assert found.label_entropy == pytest.approx(entr([0.1, 0.9]).sum(), abs=0.04)
    assert "I(Y;T|Z)" in repr(found)


def test_a_label_that_only_names_the_speaker_is_not_known_for_new_speakers():
    rng = np.random.default_rng(0)
    speakers = np.arange(600) // 15
    inputs = rng.normal(size=(40, 30))[speakers] + 0.3 * rng.normal(size=(600, 30))
    measure = partial(probe, nn.Tanh(), inputs, labels=speakers % 2, rng=0)
    assert values(measure())[0] > 0.5
    found = measure(groups=speakers)
    assert found.records[0].low == 0 and values(found)[0] < 0.15
    assert "40 groups" in found.methods()


def test_the_model_runs_once_and_is_left_as_it_was():
    model, n_rows_seen = nn.Sequential(nn.Linear(2, 24), nn.BatchNorm1d(24), nn.ReLU()), []
    model[0].register_forward_hook(lambda _, __, output: n_rows_seen.append(len(output)))
    before = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    inputs = torch.randn(300, 2)
    loader, state = DataLoader(TensorDataset(inputs, inputs[:, 0] > 0), 64), torch.get_rng_state()
    one, two = probe(model, loader, rng=0, n_jobs=1), sum(n_rows_seen)
    assert 300 <= two < 320
    assert model.training and torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert one == probe(model, loader, rng=one.seed, n_jobs=2)


ROWS = [torch.tensor(row) for row in ([1], [1, 2], [2, 5, 6], [1, 2, 3, 4], [3, 3], [4, 4, 4], [5])]


def collate(rows, side):
    ids = pad_sequence(rows, batch_first=True, padding_side=side)
    return {"input_ids": ids, "attention_mask": (ids > 0).long(), "text": ["unused"] * len(rows)}


class Text(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(9, 4)

    def forward(self, input_ids, attention_mask):
        return {"hidden": self.tokens(input_ids), "mask": attention_mask}


BY_HAND = {"mean": lambda steps: steps.mean(0), "first": lambda steps: steps[0]}
BY_HAND |= {"last": lambda steps: steps[-1], "auto": BY_HAND["mean"]}


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("pool", BY_HAND)
def test_pooling_ignores_each_batchs_own_padding(side, pool):
    model, loader = Text(), DataLoader(ROWS, 2, collate_fn=partial(collate, side=side))
    expected = [BY_HAND[pool](model.tokens(row)).detach() for row in ROWS]
    np.testing.assert_allclose(activations(model, loader, "", pool=pool)[""], expected, atol=1e-6)


@pytest.mark.parametrize("side", ["left", "right"])
def test_unpooled_sequences_are_padded_with_zeros(side):
    model, loader = Text(), DataLoader(ROWS, 2, collate_fn=partial(collate, side=side))
    expected = pad_sequence([model.tokens(row) for row in ROWS], True, padding_side=side)
    np.testing.assert_array_equal(
        activations(model, loader)["tokens"], expected.detach().flatten(1)
    )


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_recurrent_layer_is_read_at_each_rows_own_last_step(is_packed):
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.rnn = nn.GRU(3, 5, batch_first=True)

        def forward(self, x, lengths):
            return self.rnn(pack_padded_sequence(x, lengths, batch_first=True))[1][0]

    model, x, lengths = Recurrent(), torch.randn(9, 5, 3), torch.randint(1, 6, (9,))
    expected = [model.rnn(row[:n])[1][0].detach() for row, n in zip(x, lengths, strict=True)]
    if is_packed:
        found = activations(model.rnn, pack_padded_sequence(x, lengths, True, False), pool="last")
    else:
        found = activations(model, (x, lengths), "rnn", pool="last")
    np.testing.assert_allclose(*found.values(), expected, atol=1e-6)


def test_auto_keeps_small_maps_whole_and_says_what_it_chose():
    model, labels = nn.Sequential(nn.Conv2d(1, 3, 1), nn.ReLU()), np.arange(60) % 2
    for side, chosen in ((2, ("none", 12)), (40, ("mean", 3))):
        (record,) = probe(model, torch.randn(60, 1, side, side), labels=labels, rng=0).records
        assert (record.pool, record.n_units) == chosen
    images = torch.randn(4, 1, 3, 3)
    found = activations(model, images, "0", pool="mean")["0"]
    np.testing.assert_allclose(found, model[0](images).mean((2, 3)).detach(), atol=1e-6)


def test_the_default_layers_are_the_repeated_blocks():
    block = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
    model, x = nn.TransformerEncoder(block, 3).eval(), torch.randn(6, 5, 4)
    found = activations(model, x, pool="first")
    assert list(found) == ["layers.0", "layers.1", "layers.2"]
    np.testing.assert_allclose(found["layers.2"], model(x)[:, 0].detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": None}, "probe needs labels"),
        ({"labels": [0, 1]}, "labels has 2 rows, but inputs has 60"),
        ({"given": np.r_[np.nan, np.ones(59)]}, "given is missing or infinite in row 0"),
        ({"layers": "block.*"}, "there is no layer 'block"),
        ({"pool": "max"}, "pool must be one of"),
        ({"inputs": ["a text"] * 60}, "Tokenise"),
        ({"inputs": torch.ones(60, 3)}, r"the model fails on inputs of shape \(60, 3\)"),
        ({"inputs": torch.full((60, 2), torch.nan)}, "non-finite activations"),
    ],
)
def test_mistakes_are_named(options, message):
    good = {"inputs": torch.randn(60, 2), "labels": np.arange(60) % 2}
    with pytest.raises(fl.InputError, match=message):
        probe(nn.Sequential(nn.Linear(2, 2), nn.Tanh()), **good | options)
