"""Small `InformationFlow` results, made without a network."""

import math

import infoflow as fl
from infoflow._results.information_flow import Clusters, LayerRecord


def make_flow(step, layers=("b", "a"), i_y=0.5, n_samples=100, n_units=2):
    clusters = Clusters([[0.0] * n_units, [1.0] * n_units], [0, 1], [0.0, 1.0, 2.0], [0, 0], [0, 1])
    records = [
        LayerRecord(
            step=step,
            layer=layer,
            sigma=0.1,
            n_units=n_units,
            i_x=(i_x := 4 - place - math.log10(1 + (step or 0))),
            i_x_low=i_x - 0.1,
            i_x_high=i_x + 0.2,
            i_x_stderr=0.01,
            i_y=i_y,
            i_y_low=i_y - 0.1,
            i_y_high=i_y + 0.1,
            i_y_stderr=i_y / 100,
            binned_entropy=2.0,
            losses={"loss": 1 / (1 + (step or 0))},
            clusters=clusters,
        )
        for place, layer in enumerate(layers)
    ]
    return fl.InformationFlow(
        records=records, estimator="auto", n_samples=n_samples, seed=step, warnings=("note",)
    )
