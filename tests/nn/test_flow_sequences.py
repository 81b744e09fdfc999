"""Padded batches, packed sequences and outputs that are mappings."""

import math
from collections import OrderedDict
from functools import partial

import pytest
import torch
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torch.utils.data import DataLoader

import infoflow as fl
from infoflow.nn import add_noise, information_flow
from infoflow.nn._examples import read_examples
from infoflow.nn._loaders import loader_batches

pytestmark = pytest.mark.filterwarnings("ignore::infoflow.EstimationWarning")

PAD = 7
ROWS = [torch.tensor(row) for row in ([1], [1, 2], [2], [1, 2, 3, 4], [3, 3], [4, 4, 4])]


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def collate(rows, side="right"):
    ids = pad_sequence(rows, batch_first=True, padding_value=PAD, padding_side=side)
    return {"input_ids": ids, "attention_mask": (ids != PAD).long()}


class Text(nn.Module):
    """As many units as the longest row has steps."""

    def __init__(self):
        super().__init__()
        self.tokens, self.pooled = nn.Embedding(9, 4), nn.Identity()

    def forward(self, input_ids, attention_mask):
        return self.pooled((self.tokens(input_ids) * attention_mask[..., None]).sum(1))


@pytest.mark.parametrize("side", ["left", "right"])
def test_batches_are_padded_as_their_loader_would_pad_them_together(side):
    loader = DataLoader(ROWS, batch_size=2, collate_fn=partial(collate, side=side))
    torch.testing.assert_close(
        read_examples(Text(), loader_batches(loader)).tensors, collate(ROWS, side)
    )


def test_uneven_batches_with_no_mask_are_refused():
    loader = DataLoader(ROWS, batch_size=2, collate_fn=lambda rows: collate(rows)["input_ids"])
    with pytest.raises(fl.InputError, match=r"differ in length.*'attention_mask' or 'lengths'"):
        read_examples(Text(), loader_batches(loader))


def test_padding_carries_no_information_and_a_pooled_layer_keeps_all_its_units():
    model = Text()
    with torch.no_grad():
        model.tokens.weight[:2] = torch.tensor([[0.0, 0, 0, 0], [0, 0, 0, 1]])
    ids = torch.tensor([[0, 0, 2, 3], [0, 0, 4, 5], [1, 0, 6, 7], [1, 0, 8, 2]])
    inputs = {"input_ids": ids, "attention_mask": torch.tensor([[1, 1, 0, 0]] * 4)}
    for layer in ("tokens", "pooled"):
        with add_noise(model, [layer], sigma=0.01):
            (record,) = information_flow(model, inputs, rng=0).records
        assert record.i_x == pytest.approx(math.log(2), abs=0.005)


class Packed(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn, self.first = nn.GRU(1, 2, batch_first=True), nn.Identity()

    def forward(self, x, lengths):
        packed = pack_padded_sequence(x, lengths, batch_first=True, enforce_sorted=False)
        return self.first(pad_packed_sequence(self.rnn(packed)[0])[0][0])


def test_a_packed_layer_is_measured_and_hands_each_row_on_in_its_place():
    model = Packed()
    add_noise(model, ["rnn", "first"], sigma=1e-4)
    x = torch.tensor([[0.0, 9, 9], [0, 5, 5], [1, 1, 9], [1, 2, 3]])[..., None]
    flow = information_flow(model, {"x": x, "lengths": torch.tensor([1, 1, 2, 3])}, rng=0)
    assert [record.n_units for record in flow.records] == [6, 2]
    found = [record.i_x for record in flow.records]
    assert found == pytest.approx([1.5 * math.log(2), math.log(2)], abs=0.005)


class Output(OrderedDict):
    @property
    def hidden(self):
        return self["hidden"]


class Body(nn.Module):
    def forward(self, x):
        return Output(hidden=x.sign(), other=x)


class Headed(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = Body()

    def forward(self, x):
        output = self.body(x)
        return output.hidden, output["other"]


def test_a_mapping_is_measured_by_its_first_entry_and_keeps_its_class():
    model, x = Headed(), torch.tensor([[-2.0], [-1], [1], [2]])
    add_noise(model, ["body"], sigma=0.01)
    hidden, other = model(x)
    assert (hidden != x.sign()).all() and torch.equal(other, x)
    assert information_flow(model, x, rng=0).records[0].i_x == pytest.approx(math.log(2), abs=0.005)
