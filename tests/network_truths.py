"""Noisy networks whose information is known by other means. The benchmarks use them too."""

import itertools
import math

import numpy as np
import torch
from scipy.special import ndtri
from scipy.stats import entropy, qmc
from torch import nn

import infoflow as fl


def dense(weight, bias=0.0):
    weight = torch.as_tensor(weight, dtype=torch.float32)
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": torch.full((len(weight),), bias)})
    return layer


def unit_gaussian_information(centres, n_draws):
    """I(X; centre + N(0, I)) over all pairs in float64, from Sobol points shifted for each row."""
    rng, means = np.random.default_rng(1), []
    halves, shifts = np.square(centres).sum(axis=1) / 2, rng.random(centres.shape)
    sobol = qmc.Sobol(centres.shape[1], seed=rng)
    for point in sobol.random_base2(math.ceil(math.log2(n_draws / len(centres)))):
        logs = (centres + ndtri((point + shifts) % 1)) @ centres.T - halves
        means.append(-np.log(np.exp(logs - np.diag(logs)[:, None]).mean(axis=1)).mean())
    return np.mean(means)


def linear_case(n, widths, gain, spread, n_draws=40_000, sigma=0.1, seed=0):
    """The model, its inputs and each layer's I(X;T). T given x is exactly Gaussian."""
    rng = np.random.default_rng(seed)
    inputs = spread * rng.normal(size=(n, widths[0]))
    means, covariance = inputs, np.zeros((widths[0],) * 2)
    layers, truths = [], []
    for before, after in itertools.pairwise(widths):
        weight = rng.normal(size=(after, before)) / math.sqrt(before) * (gain if layers else 1)
        layers += [dense(weight), fl.nn.GaussianNoise(sigma)]
        means = means @ weight.T
        covariance = weight @ covariance @ weight.T + sigma**2 * np.eye(after)
        whitened = np.linalg.solve(np.linalg.cholesky(covariance), means.T).T
        truths.append(unit_gaussian_information(whitened, n_draws))
    return nn.Sequential(*layers), inputs, truths


def bent_case(n, gain, activation, sigma=0.1):
    """T = activation(gain (x + noise)) + noise: model, inputs, labels, and I(X;T) and I(Y;T)."""
    inputs = np.linspace(-0.5, 0.5, n)[:, None]
    noise = fl.nn.GaussianNoise
    model = nn.Sequential(noise(sigma), dense([[gain]]), activation, noise(sigma))
    z = np.linspace(-7, 7, 1401)
    signals = activation(torch.tensor(gain * (inputs + sigma * z))).numpy()
    t = np.arange(signals.min() - 8 * sigma, signals.max() + 8 * sigma, sigma / 2)[:, None]
    laws = np.array([np.exp(-np.square((t - s) / sigma) / 2) @ np.exp(-z * z / 2) for s in signals])
    halves = laws.reshape(2, n // 2, -1).sum(axis=1)
    i_x, i_y = (entropy(it.sum(axis=0)) - entropy(it, axis=1).mean() for it in (laws, halves))
    return model, inputs, inputs[:, 0] > 0, (i_x, i_y)


def cube_case(d, sigma):
    """The corners, and the information in one bit; X holds d bits and the label is the first."""
    t = np.linspace(-1 - 10 * sigma, 1 + 10 * sigma, 20_001)
    one = np.exp(-np.square((t - 1) / sigma) / 2)
    corners = np.array(list(itertools.product([-1.0, 1.0], repeat=d)))
    return corners, entropy(one + one[::-1]) - entropy(one)
