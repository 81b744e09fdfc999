import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import infoflow as fl

lightning = pytest.importorskip("lightning")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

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
    callback = fl.integrations.lightning.InformationFlowCallback(LOADER, rng=0)
    measured, plain = fit([callback], 2).model, fit([], 2).model
    torch.testing.assert_close(measured.state_dict(), plain.state_dict(), rtol=0, atol=0)
    assert callback.history.steps == [0, 1, 2]
    last = callback.history.records[-1]
    assert last.i_x == fl.nn.information_flow(plain, LOADER, rng=0).records[0].i_x
    assert last.losses["train_loss"] > 0


def test_a_resumed_run_continues_its_history(tmp_path):
    first, second = (
        fl.integrations.lightning.InformationFlowCallback(LOADER, epochs=[1, 3]) for _ in range(2)
    )
    fit([first], 2).save_checkpoint(tmp_path / "run.ckpt")
    fit([second], 3, tmp_path / "run.ckpt")
    assert second.history.steps == [1, 3]
    assert second.history.records[0] == first.history.records[0]
