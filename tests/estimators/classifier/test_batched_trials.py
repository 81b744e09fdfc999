import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import infoflow as fl
from infoflow._estimators.classifier.contrast import Contrast
from infoflow._estimators.classifier.correction import TrialData, correct
from infoflow._estimators.classifier.pairs import Pairs
from infoflow._estimators.classifier.start import Start
from infoflow._runtime import Run
from infoflow._runtime import device as devices


class Recording(ThreadPoolExecutor):
    def __init__(self):
        super().__init__(1)
        self.labels = []

    def submit(self, job):
        self.labels.append(job.label)
        return super().submit(job)


def flipped(n_rows):
    x, noise, z = np.random.default_rng(0).normal(size=(3, n_rows, 1)).astype(np.float32)
    return x, np.sign(z) * (0.8 * x + 0.6 * noise), z


def test_a_device_trains_its_trials_as_one_task(device, monkeypatch):
    monkeypatch.setattr(devices, "AUTO", device)
    x, y, z = flipped(5001)
    with Recording() as pool:
        options = fl.Classifier(n_trials=3, epochs=40)
        found = fl.mutual_information(x, y, given=z, estimator=options, rng=0, executor=pool)
    assert pool.labels.count("Training") == 1
    assert [trial["model"] for trial in found.diagnostics["trials"]] == ["network"] * 3
    assert found.value == pytest.approx(-math.log(0.6), abs=0.08)


def test_members_of_a_batch_learn_from_their_own_rows_and_starts(device):
    x, y, z = flipped(4000)
    rows, learners = np.arange(4000), []
    for kept in (y, 0.8 * x + 0.6 * y[::-1], y[::-1]):  # hidden, linear and no dependence
        contrast = Contrast(x, kept, z, z)
        pairs = Pairs.within(contrast, 4, rows, Run(0))
        halves = pairs.take(slice(800, None)), pairs.take(slice(800))
        learners.append(TrialData(contrast, Start.fit(contrast, pairs), *halves, 1.0, lambda *_: 0))
    assert [it.start.rank for it in learners] == [0, 1, 0]

    learned = correct(learners, fl.Classifier(epochs=40), Run(0, device=device))
    assert learned[0](learners[0].contrast.inputs(rows, rows)).mean() > 0.4
    assert learned[1] is learners[1].start and learned[2] is learners[2].start
