import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import infoflow as fl

lightning = pytest.importorskip("lightning")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

Callback = fl.integrations.lightning.InformationFlowCallback
X = torch.linspace(-1, 1, 16)[:, None]
LOADER = DataLoader(TensorDataset(X, (X[:, 0] > 0).long()), batch_size=4, shuffle=True)


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(1, 2), fl.nn.GaussianNoise(0.01), nn.Dropout())

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch, index):
        loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
        self.log("train_loss", loss)
        return loss

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def fit(callbacks, epochs, checkpoint=None, module=Classifier, data=LOADER, **options):
    torch.manual_seed(0)
    trainer = lightning.Trainer(
        max_epochs=epochs,
        callbacks=callbacks,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **options,
    )
    trainer.fit(module(), data, ckpt_path=checkpoint)
    return trainer


def test_the_callback_records_a_history_and_leaves_training_alone():
    callback = Callback(LOADER, rng=0)
    measured, plain = fit([callback], 2).model, fit([], 2).model
    torch.testing.assert_close(measured.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert callback.history.steps == [0, 1, 2]
    last = callback.history.records[-1]
    assert last.i_x == fl.nn.information_flow(plain, LOADER, rng=0).records[0].i_x
    assert last.losses["train_loss"] > 0


def test_a_resumed_run_continues_its_history(tmp_path):
    first, second = (Callback(LOADER, epochs=[1, 3]) for _ in range(2))
    fit([first], 2).save_checkpoint(tmp_path / "run.ckpt")
    fit([second], 3, tmp_path / "run.ckpt")
    assert second.history.steps == [1, 3]
    assert second.history.records[0] == first.history.records[0]


def test_two_callbacks_keep_their_own_histories_through_a_checkpoint(tmp_path):
    inputs = torch.linspace(-1, 1, 60)[:, None]

    def pair():
        probing = Callback(inputs, labels=inputs > 0, method="probe", epochs=[1, 2], rng=0)
        return [Callback(LOADER, epochs=[0, 2]), Callback(X[:4], epochs=[1]), probing]

    fit(pair(), 1).save_checkpoint(tmp_path / "run.ckpt")
    fit(resumed := pair(), 2, tmp_path / "run.ckpt")
    found = [(own.history.steps, own.history.n_samples) for own in resumed]
    assert found == [([0, 2], 16), ([1], 4), ([1, 2], 60)]
    assert isinstance(resumed[-1].history, fl.LayerProfile)


def test_a_callback_starts_afresh_on_a_second_model():
    callback = Callback(LOADER, rng=0)
    fit([callback], 2)
    fit([callback], 1)
    assert callback.history.steps == [0, 1]


class Scaled(Classifier):
    """Raw inputs are a million times too small to pass the noise. Training adds a random shift."""

    def on_after_batch_transfer(self, batch, dataloader_idx):
        x, y = batch
        x *= 1e6
        return x + self.trainer.training * torch.randn_like(x), y


class ScaledData(lightning.LightningDataModule):
    def train_dataloader(self):
        return DataLoader(TensorDataset(X / 1e6, (X[:, 0] > 0).long()), 4, shuffle=True)

    def on_before_batch_transfer(self, batch, dataloader_idx):
        return 1e6 * batch[0], batch[1]


def test_inputs_go_through_the_batch_hooks_as_in_validation():
    raw, loader = X / 1e6, ScaledData().train_dataloader()
    kinds = [loader, raw, raw.numpy(), [(raw, raw > 0)]]
    callbacks = [Callback(inputs, epochs=[0, 1], rng=0) for inputs in kinds]
    callbacks.append(Callback(X, epochs=[0, 1], batch_hooks=False, rng=0))
    measured, plain = (fit(own, 1, module=Scaled, data=loader).model for own in (callbacks, []))
    torch.testing.assert_close(measured.state_dict(), plain.state_dict(), rtol=0, atol=0)
    expected = fl.nn.information_flow(plain, X, rng=0).records[0].i_x
    assert expected > 1 and torch.equal(raw, X / 1e6)
    for callback in callbacks:
        assert callback.history.records[-1].i_x == pytest.approx(expected, abs=0.02)


def test_a_data_modules_hooks_apply_too():
    callback = Callback(ScaledData().train_dataloader(), epochs=[1], rng=0)
    expected = fl.nn.information_flow(fit([callback], 1, data=ScaledData()).model, X, rng=0)
    assert callback.history.records[0].i_x == pytest.approx(expected.records[0].i_x, abs=0.02)


def test_hooks_that_cannot_take_the_inputs_name_the_way_out():
    with pytest.raises(fl.InputError, match="batch_hooks=False"):
        fit([Callback({"x": X})], 1, module=Scaled)


@pytest.mark.parametrize(("epochs", "limit"), [(1, -1), (None, 12)])
def test_a_run_of_one_epoch_is_measured_by_step(epochs, limit):
    callback = Callback(X[:4], rng=0)
    fit([callback], epochs, data=DataLoader(LOADER.dataset), max_steps=limit)
    assert callback.history.steps == list(range(17 if epochs else 13))
    assert callback.counts == "steps"


def test_steps_are_the_optimisers_and_carry_on_through_a_checkpoint(tmp_path):
    first, second = (Callback(LOADER, steps=[0, 1, 3, 4], rng=0) for _ in range(2))
    fit([first], 1, accumulate_grad_batches=2).save_checkpoint(tmp_path / "run.ckpt")
    fit([second], 2, tmp_path / "run.ckpt", accumulate_grad_batches=2)
    assert second.history.steps == [0, 1, 3, 4]
    once = fit([], None, max_steps=1, accumulate_grad_batches=2).model
    assert second.history.records[1].i_x == fl.nn.information_flow(once, X, rng=0).records[0].i_x
    with pytest.raises(fl.InputError, match="counts steps, not epochs"):
        fit([Callback(LOADER, epochs=[2])], 2, tmp_path / "run.ckpt")


def test_an_iterator_serves_every_measurement():
    callback = Callback(iter(LOADER), rng=0)
    fit([callback], 2)
    assert callback.history.steps == [0, 1, 2]


SCRIPT = """
import sys
import lightning
from test_lightning_callback import LOADER, Callback, Classifier

if __name__ == "__main__":
    callback = Callback(LOADER, epochs=[0, 1], rng=0)
    lightning.Trainer(
        max_epochs=1, callbacks=[callback], accelerator="cpu", devices=2, strategy=sys.argv[1],
        logger=False, enable_checkpointing=False, enable_progress_bar=False,
    ).fit(Classifier(), LOADER)
    print("steps", callback.history.steps)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and names the loopback interface")
def test_the_history_comes_back_from_forked_processes(tmp_path):
    (tmp_path / "train.py").write_text(SCRIPT)
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    settings = {"PYTHONPATH": paths, "MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [sys.executable, "train.py", "ddp_fork"],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert "steps [0, 1]" in done.stdout, done.stderr
