"""Labels for each token, the next token, and what a layer adds to another."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader

import infoflow as fl
from infoflow._runtime import Run
from infoflow.nn import probe
from infoflow.nn._activations import reading
from infoflow.nn._probe_data import read_probe_data

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

LN2 = math.log(2)


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


class Text(nn.Module):
    """`block` has each token's embedding beside that of the token before it."""

    def __init__(self, n_tokens=12, width=8):
        super().__init__()
        self.tokens, self.block = nn.Embedding(n_tokens, width), nn.Tanh()
        self.pooled = nn.Identity()

    def forward(self, input_ids, attention_mask=None):
        steps = self.tokens(input_ids)
        return self.pooled(self.block(torch.cat([steps, steps.roll(1, 1)], dim=2)).mean(1))


def value(*arguments, **options):
    return probe(*arguments, rng=0, **options).records[-1].value


def collate(rows, side="right", with_labels=False):
    padded = partial(pad_sequence, batch_first=True, padding_side=side)
    batch = {"input_ids": padded(rows), "attention_mask": padded([row * 0 + 1 for row in rows])}
    return batch | ({"labels": padded([row + 1000 for row in rows])} if with_labels else {})


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(2, 6), min_size=8, max_size=20),
    st.sampled_from(["left", "right"]),
    st.sampled_from(["batches", "array", "lists", "next_token"]),
    st.integers(1, 4),
    st.integers(25, 60),
)
def test_each_sampled_token_comes_once_with_its_own_output_label_and_sequence(
    lengths, side, form, batch_size, most
):
    """Every token is different, and the layer's output is its id."""
    rows = list(torch.arange(sum(lengths)).split(lengths))
    model = Text(sum(lengths), 1)
    model.tokens.weight.data[:, 0] = torch.arange(sum(lengths))
    pad = partial(collate, side=side, with_labels=form == "batches")
    loader = DataLoader(rows, batch_size, shuffle=True, collate_fn=pad)
    labels = {
        "batches": None,
        "array": collate(rows, side, True)["labels"],
        "lists": [(row + 1000).tolist() for row in rows],
        "next_token": "next_token",
    }[form]
    with reading(model, loader, "tokens", "auto", Run(0), labels is not None) as reader:
        beside = {"labels": labels, "given": None, "groups": None}
        data = read_probe_data(reader, beside, "auto", [], most, Run(0))
    ids, is_next = data.arrays["tokens"][:, 0].astype(int), form == "next_token"
    n_tokens = sum(lengths) - is_next * len(lengths)
    assert len(set(ids)) == len(ids) == min(most, n_tokens)
    assert data.settings["n_tokens"] == n_tokens
    np.testing.assert_array_equal(data.labels[0].values, ids + (1 if is_next else 1000))
    sequences = np.repeat(np.arange(len(lengths)), lengths)[ids]
    np.testing.assert_array_equal(data.groups, np.unique(sequences, return_inverse=True)[1])


def test_a_tag_has_its_true_information_without_padding_and_minus_100():
    ids, mask = torch.randint(12, (150, 6)), torch.arange(6) < torch.randint(1, 7, (150, 1))
    tags = (ids % 2).where(mask, 5).masked_fill(ids > 9, -100)
    batch = {"input_ids": ids, "attention_mask": mask, "labels": tags}
    profile = probe(Text(), batch, layers="tokens", rng=0)
    assert profile.records[0].value == pytest.approx(LN2, abs=0.02)
    assert (profile.records[0].pool, profile.n_samples) == ("tokens", (mask & (ids < 10)).sum())


def test_a_sample_is_spread_over_all_tokens_and_the_result_says_so(tmp_path):
    ids = torch.arange(200)[:, None].expand(-1, 10) // 50  # sorted, so the first alone would not do
    loader = DataLoader(ids, 16)
    profile = probe(Text(), loader, labels=ids, layers="tokens", max_tokens=400, rng=0)
    assert profile.records[0].value == pytest.approx(math.log(4), abs=0.03)
    assert "sample of 400 of 2,000 labelled tokens, in 200 sequences" in repr(profile)
    assert "random 400 of 2,000" in profile.methods()
    profile.save(tmp_path / "profile.json")
    assert fl.load(tmp_path / "profile.json") == profile


def test_a_label_that_only_names_the_sequence_is_not_known_for_new_sequences():
    x = torch.randn(40, 1, 30) + 0.1 * torch.randn(40, 12, 30)
    (record,) = probe(
        nn.Tanh(), x, labels=torch.arange(40)[:, None].expand(-1, 12) % 2, rng=0
    ).records
    assert record.low == 0 and record.value < 0.15


def test_the_next_token_of_a_chain_and_of_a_causal_models_own_labels():
    ids = (torch.randint(12, (100, 1)) + torch.randint(3, (100, 15)).cumsum(1)) % 12
    model = Text()
    found = value(model, ids, labels="next_token", layers="tokens")
    assert found == pytest.approx(math.log(12 / 3), rel=0.03)
    model.can_generate = lambda: True
    assert value(model, {"input_ids": ids, "labels": ids}, layers="tokens") == found


def test_a_decoders_labels_are_its_next_tokens_and_not_the_encoders():
    class Translator(nn.Module):
        def __init__(self):
            super().__init__()
            self.encoder, self.decoder = nn.Embedding(9, 3), nn.Embedding(9, 3)

        def forward(self, input_ids, attention_mask, decoder_input_ids=None, labels=None):
            return self.encoder(input_ids), self.decoder(labels.roll(1, 1))

    source, target = torch.randint(9, (60, 4)), (torch.randint(4, (60, 1)) + torch.arange(4)) % 4
    batch = {"input_ids": source, "attention_mask": torch.ones(60, 4), "labels": target}
    for labels in (None, "next_token"):
        (record,) = probe(Translator(), batch, labels=labels, rng=0).records
        assert (record.layer, record.value) == ("decoder", pytest.approx(math.log(4), abs=0.02))


@pytest.mark.parametrize("n_tokens", [6, 200])
def test_a_block_adds_to_the_embeddings_only_what_it_knows_of_other_tokens(n_tokens):
    model, ids = Text(n_tokens), torch.randint(n_tokens, (150, 10))
    is_high = (model.tokens.weight[:, 0] > model.tokens.weight[:, 0].median())[ids].long()
    labels = is_high + 2 * is_high.roll(1, 1)
    profile = probe(model, ids, labels=labels, layers=["tokens", "block"], given="tokens", rng=0)
    assert [own.value for own in profile.records] == pytest.approx([0, LN2], abs=0.07)
    assert "I(Y;T|Z)" in repr(profile) and "Z was the output of tokens" in profile.methods()
    assert value(model, ids, labels=is_high, layers="block", given="tokens") < 0.01


@pytest.mark.parametrize("is_class", [True, False])
def test_a_wide_layer_that_adds_nothing_is_not_tested_unit_by_unit(is_class):
    model = nn.Sequential(nn.Identity(), nn.Linear(64, 64), nn.Tanh())
    x = torch.randn(600, 64)
    labels = x[:, 0] + torch.randn(600)
    profile = probe(
        model, x, labels=labels > 0 if is_class else labels, layers="2", given="0", rng=0
    )
    assert profile.records[0].low == 0 and profile.records[0].value < 0.02
    assert {"PROBE", "CODES"} & set(profile.diagnostics["steps"])


def test_conditions_may_come_for_each_token_or_for_each_sequence():
    ids, flips = torch.randint(12, (100, 6)), torch.randint(2, (100, 6))
    measure = partial(value, Text(), ids, layers="tokens")
    assert measure(labels=(ids + flips) % 2) < 0.02
    assert measure(labels=(ids + flips) % 2, given=flips) == pytest.approx(LN2, abs=0.03)
    assert measure(labels=(ids + flips[:, :1]) % 2, given=flips[:, 0]) == pytest.approx(
        LN2, abs=0.03
    )


def test_discrete_makes_classes_of_many_whole_numbers():
    classes = torch.arange(300) % 100
    inputs = torch.randn(100, 12)[classes] + 0.01 * torch.randn(300, 12)
    profile = probe(nn.Identity(), inputs, labels=classes, discrete=True, rng=0)
    assert profile.label_entropy == pytest.approx(math.log(100))
    assert 0.8 * math.log(100) < profile.records[0].value <= math.log(100) + 1e-9


IDS = torch.arange(240).reshape(60, 4) % 11
ONE_HOT = torch.eye(4)[IDS[:, 0] % 4]


def test_one_hot_rows_as_wide_as_the_sequences_are_settled_by_pool():
    measure = partial(probe, Text(), IDS, labels=ONE_HOT, layers="tokens", rng=0)
    assert [measure(pool=pool).n_samples for pool in ("mean", "tokens")] == [60, 240]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ONE_HOT}, "pool='mean' for the first, or pool='tokens'"),
        ({"pool": "mean"}, "a value for each token, so pool='mean' does not apply"),
        ({"layers": ["tokens", "pooled"]}, "layer 'pooled' does not have those steps"),
        ({"labels": IDS[:, :3].masked_fill(IDS[:, :3] == 0, -100)}, "-100 in a part of some rows"),
        ({"labels": [[1, 2, 3]] + [[1, 2, 3, 4]] * 59}, "row 0 of labels has 3 values"),
        ({"labels": IDS * 0 - 100}, "no token has a label"),
        ({"labels": IDS.masked_fill(torch.arange(60)[:, None] > 3, -100)}, "5 sequences, not 4"),
        ({"labels": IDS[:50]}, "labels has 50 rows, but inputs has 60"),
        ({"labels": "next"}, "labels must be an array or 'next_token'"),
        ({"labels": "next_token", "layers": "pooled"}, "no layer that is read has one step"),
        ({"given": "token"}, "there is no layer 'token'"),
        ({"discrete": "tags"}, "discrete must be"),
        ({"max_tokens": 0}, "max_tokens must be"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(fl.InputError, match=message):
        probe(Text(), IDS, **{"labels": IDS % 3, "layers": "tokens"} | options)
