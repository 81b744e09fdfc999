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


def fit(callbacks, epochs, checkpoint=None):
    torch.manual_seed(0)
    trainer = lightning.Trainer(
        max_epochs=epochs,
        callbacks=callbacks,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    )
    trainer.fit(Classifier(), LOADER, ckpt_path=checkpoint)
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
