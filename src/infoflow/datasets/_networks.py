"""The two tasks on which information flow in networks is usually shown."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from infoflow._errors import require_positive


@dataclass(frozen=True, eq=False)
class NetworkTask:
    """Every input of a classification task, each equally likely.

    Attributes:
        inputs: float32, one row per input.
        labels: int64, the class of each input.
    """

    inputs: np.ndarray
    labels: np.ndarray

    @property
    def input_entropy(self) -> float:
        """H(X) in nats: the most that any layer can hold about the input."""
        return math.log(len(self.inputs))

    @property
    def label_entropy(self) -> float:
        """H(Y) = I(X;Y) in nats: the most that any layer can hold about the label."""
        shares = np.bincount(self.labels) / len(self.labels)
        return float(-shares @ np.log(shares))


class OneNeuronTask(NetworkTask):
    """A task small enough that its information can be integrated."""

    def information(self, weight: float, bias: float, sigma: float) -> float:
        """The true I(X;T) in nats for T = tanh(weight·X + bias) + N(0, sigma²)."""
        require_positive("sigma", sigma)
        centres = np.tanh(weight * self.inputs[:, 0].astype(float) + bias) / sigma
        noise = np.linspace(-10, 10, 2001)
        density = np.exp(-(noise**2) / 2)
        gaps = np.subtract.outer(centres, centres)[..., None]
        ratios = np.exp(-gaps * (gaps / 2 + noise)).mean(axis=1)  # p(t) / p(t | x)
        return float(-np.log(ratios).mean(axis=0) @ density / density.sum())


def one_neuron() -> OneNeuronTask:
    """X is −3, −1, 1 or 3, and only 3 has the label 1 (Goldfeld et al., 2019).

    Returns:
        A task with `inputs` and `labels`.

    References:
        Goldfeld et al. (2019), Estimating information flow in deep neural networks, ICML.

    Example:
        >>> one_neuron().labels.tolist()
        [0, 0, 0, 1]
    """
    inputs = np.array([[-3], [-1], [1], [3]], dtype=np.float32)
    return OneNeuronTask(inputs, np.array([0, 0, 0, 1], dtype=np.int64))


def twelve_bit() -> NetworkTask:
    """All 4,096 patterns of 12 bits, labelled as in Shwartz-Ziv and Tishby (2017).

    The bits sit on the vertices of an icosahedron, and a label does not change when the pattern
    is rotated. The order of the bits is this package's own.

    Returns:
        A task with `inputs` and `labels`.

    References:
        Shwartz-Ziv and Tishby (2017), Opening the black box of deep neural networks via
        information.

    Example:
        >>> twelve_bit().inputs.shape
        (4096, 12)
    """
    bits = (np.arange(4096)[:, None] >> np.arange(11, -1, -1)) & 1
    vertices = _icosahedron()
    cosines = vertices @ vertices.T
    # The weight of a set bit, then of a set pair: adjacent, two steps apart, opposite.
    weights = np.select([cosines > 0.9, cosines > 0, cosines > -0.9], [23, 1, -5], -8)
    scores = np.einsum("ni,ij,nj->n", bits, np.triu(weights), bits)
    return NetworkTask(bits.astype(np.float32), (scores >= 99).astype(np.int64))


def _icosahedron() -> np.ndarray:
    golden = (1 + math.sqrt(5)) / 2
    corners = itertools.product([0], [-1, 1], [-golden, golden])
    vertices = [np.roll(corner, turn) for corner in corners for turn in range(3)]
    return np.array(vertices) / math.hypot(1, golden)
