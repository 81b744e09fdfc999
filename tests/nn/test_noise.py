import copy
import pickle

import pytest
import torch
from torch import nn

import infoflow as fl

ZEROS = torch.zeros(40_000)


def passthrough():
    return nn.Sequential(nn.Identity(), nn.Identity())


def test_noise_stays_on_in_eval_mode_and_passes_gradients():
    x = ZEROS.clone().requires_grad_()
    noisy = fl.nn.GaussianNoise(0.3).eval()(x)
    noisy.sum().backward()
    assert noisy.std().item() == pytest.approx(0.3, rel=0.03)
    assert torch.equal(x.grad, torch.ones_like(x))


@pytest.mark.parametrize("sigma", [[0.3, 0.4], {"1": 0.4, "0": 0.3}, torch.tensor([0.3, 0.4])])
def test_each_layer_has_its_own_sigma_until_the_block_ends(sigma):
    model = passthrough()
    with fl.nn.add_noise(model, ["0", "1"], sigma=sigma):
        assert model[0](ZEROS).std().item() == pytest.approx(0.3, rel=0.03)
        assert model(ZEROS).std().item() == pytest.approx(0.5, rel=0.03)
    assert torch.equal(model(ZEROS), ZEROS)


def test_a_noisy_model_keeps_its_keys_and_can_be_copied():
    model = nn.Sequential(nn.Linear(1, 1), nn.Tanh())
    keys, names = list(model.state_dict()), dict(model.named_modules())
    handle = fl.nn.add_noise(model, "1", sigma=0.3)
    assert (list(model.state_dict()), dict(model.named_modules())) == (keys, names)
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    handle.remove()
    for duplicate in copies:
        assert duplicate(ZEROS[:, None]).std().item() == pytest.approx(0.3, rel=0.03)


def test_only_the_first_element_of_a_tuple_gets_noise():
    lstm = nn.LSTM(1, 2)
    packed = nn.utils.rnn.pack_sequence([torch.ones(3, 1), torch.ones(2, 1)])
    clean, clean_state = lstm(packed)
    with fl.nn.add_noise(lstm, [""], sigma=0.1):
        noisy, state = lstm(packed)
    assert isinstance(noisy, nn.utils.rnn.PackedSequence)
    assert (noisy.data != clean.data).all()
    torch.testing.assert_close(state, clean_state)


@pytest.mark.parametrize(
    ("layers", "sigma", "message"),
    [
        (["0", "1"], [0.1, -1], "sigma must be a positive"),
        (["0"], 0, "sigma must be a positive"),
        (["0", "1"], [0.1], "1 values, but there are 2 layers"),
        (["0"], {"1": 0.1}, "sigma is given for"),
        (["0", "fc"], 0.1, "no layer 'fc'. The layers are '0', '1'"),
        (["0", "0"], 0.1, "twice"),
    ],
)
def test_a_mistake_adds_no_noise_at_all(layers, sigma, message):
    model = passthrough()
    with pytest.raises(fl.InputError, match=message):
        fl.nn.add_noise(model, layers, sigma=sigma)
    assert torch.equal(model(ZEROS), ZEROS)


def test_noise_is_not_added_twice():
    model = passthrough()
    fl.nn.add_noise(model, ["0"], sigma=0.1)
    with pytest.raises(fl.InputError, match="has noise already"):
        fl.nn.add_noise(model, ["0"], sigma=0.1)


def test_noise_reaches_a_model_that_has_run_compiled_and_leaves_it_again():
    model = passthrough()
    compiled = torch.compile(model, backend="eager")
    compiled(ZEROS)
    with fl.nn.add_noise(model, ["0"], sigma=0.5):
        assert compiled(ZEROS).std().item() == pytest.approx(0.5, rel=0.1)
    assert torch.equal(compiled(ZEROS), ZEROS)
