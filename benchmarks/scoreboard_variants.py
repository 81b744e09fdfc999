"""Other estimators, and the defaults with one part turned off, for `scoreboard.py --variants`.

Each function patches the worker's own copy of the package. It may return keywords for the calls.
"""

import pkgutil
from functools import partial


def patch(target, replacement):
    owner, name = f"infoflow.{target}".rsplit(".", 1)
    owner = pkgutil.resolve_name(owner)
    getattr(owner, name)  # so that a renamed part fails, and does not pass for a needless one
    setattr(owner, name, replacement)


def constant(value):
    return lambda *arguments, **keywords: value


def without(target, result):
    return partial(patch, target, constant(result))


def without_warps():
    from infoflow._models.warp import Warp

    patch("_models.warp.Warp.fit", Warp.standardising)


def without_scale_choice():
    from infoflow._estimators.density.direction import Direction

    def on_residuals(source, target, adjustment, *_):
        return Direction.of(source, target, adjustment.conditions, residual=True)

    patch("_estimators.density.comparison._on_better_scale", on_residuals)


def without_network_on_lines():
    patch("_models.conditional.ConditionalModel.has_curves", False)
    patch(
        "_models.conditional.ConditionalModel.is_linear",
        property(lambda model: not model.has_network and all(b.is_linear for b in model.bases)),
    )


def without_bound(name):
    from infoflow._estimators.density.inference import best_estimate

    def best_of_the_rest(found, sample):
        rest = {key: own for key, own in found.items() if key != name}
        return best_estimate(rest or found, sample)  # on wide data it may be the only one

    patch("_estimators.density.estimator.best_estimate", best_of_the_rest)


def with_torch_optimiser(name, rate_factor):
    import torch

    class Optimiser:
        def __init__(self, weights):
            self.tensors = list(map(torch.from_numpy, weights))
            self.inner = getattr(torch.optim, name)(self.tensors)

        def step(self, gradients, rate, decay):
            for tensor, gradient in zip(self.tensors, gradients, strict=True):
                tensor.grad = torch.from_numpy(gradient)
            rate *= rate_factor
            self.inner.param_groups[0].update(lr=rate, weight_decay=decay / rate)
            self.inner.step()

    torch.set_num_threads(1)
    patch("_models.gated_network.Soap", Optimiser)


def splines():
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import SplineTransformer

    return make_pipeline(SplineTransformer(8), RidgeCV([0.01, 0.1, 1, 10, 100]))


def boosted_trees():
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor(max_iter=300, max_leaf_nodes=12, early_stopping=True)


def with_regressor(make, is_alone):
    """Alone, its predictions and the plain lines are all that adjusts for the conditions."""
    from dataclasses import replace

    from infoflow import Density
    from infoflow._models.adjustment import _Encoded

    def lines_only(encoded, *arguments):
        encode(encoded, *arguments)
        encoded.conditions = replace(encoded.conditions, may_curve=False)

    encode = _Encoded.__init__
    if is_alone:
        _Encoded.__init__ = lines_only
    return {
        "mutual_information": {"estimator": Density(regressor=make())},
        "independence_test": {"regressor": make()},
    }


def with_estimator(name, **options):
    import infoflow

    return {"mutual_information": {"estimator": getattr(infoflow, name)(**options)}}


VARIANTS = {
    "gaussian": partial(with_estimator, "Gaussian"),
    # The formula that tigramite, infomeasure and ennemi share.
    "ksg": partial(with_estimator, "KSG", scale=False),
    "classifier": partial(with_estimator, "Classifier"),
    "no-interactions": without("_models.candidates.Screens.interactions", ()),
    "no-ridges": without("_models.candidates.Screens.ridges", ()),
    "no-pursuit": without("_models.candidates.Screens.pursuit", ()),
    "no-radial": without("_models.stepwise.Stepwise._admit_radial", False),
    "no-robust-test": without("_models.stepwise._robust_statistic", float("inf")),
    "no-rotated-residuals": partial(patch, "_models.stepwise._MOST_ROTATED", 0),
    "no-forest": partial(patch, "_models.forest._MOST_COLUMNS", 0),
    "no-warps": without_warps,
    "no-networks": without("_models.network.train_network", None),
    "no-group-lasso": without("_models.gated_network._shrink_inputs", None),
    "no-network-on-lines": without_network_on_lines,
    "no-scale-choice": without_scale_choice,
    "no-marginal-gain": without("_estimators.density.direction.Direction.marginal_gain", 0.0),
    "no-smoothing-bias": partial(patch, "_estimators.density.inference._SQUARED_BIAS", 0.0),
    "no-perturbation": without("_estimators.density.direction.Direction.perturbation_loss", 0.0),
    **{
        f"no-{name}": partial(without_bound, name)
        for name in ("neighbours", "counts", "contrastive")
    },
    "no-misfit-probe": without("_models.stepwise.Stepwise.probe", None),
    "no-undersmoothing": partial(patch, "_models.adjustment.UNDERSMOOTHING_LEVEL", 0.01),
    "torch-adamw": partial(with_torch_optimiser, "AdamW", 1),
    "torch-muon": partial(with_torch_optimiser, "Muon", 3),
    **{
        f"{make.__name__.replace('_', '-')}-{use}": partial(with_regressor, make, use == "alone")
        for make in (splines, boosted_trees)
        for use in ("alone", "stacked")
    },
}
