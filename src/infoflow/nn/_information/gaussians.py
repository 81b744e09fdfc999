"""A Gaussian for T given each input. No bound depends on its being right; only their tightness."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from infoflow._runtime import Run
from infoflow.nn._information.channel import (
    Channel,
    clouds,
    is_costly,
    mirrored,
    row_chunks,
    upstream_noise,
)
from infoflow.nn._information.frame import WIDEST_ROTATED, Frame, fit_frame, frame_pairs

_MOST_SHAPED, _SHAPED_IF_WIDE = 64, 16
_MOST_SHAPE_VALUES, _MOST_SLOPE_VALUES = 2**23, 2**25
_FEWEST_PAIRS, _MOST_PAIRS, _SPARE_PAIRS = 8, 1024, 16
_CHEAP, _AFFORDABLE = 1e8, 3e9  # work, in about nanoseconds
_PASSES_PER_UNIT = 1000
_SHRINKAGES = np.array([0, 0.001, 0.01, 0.03, 0.1, 0.2, 0.4, 0.6, 0.8, 0.9, 1])


class Response(NamedTuple):
    """T ≈ mean + slopes @ upstream noise, and the whitening of what that leaves over."""

    slopes: np.ndarray
    whitening: np.ndarray


@dataclass(frozen=True)
class Gaussians:
    """In the frame: unit covariance, but for the leading axes, which `whitening` shapes."""

    frame: Frame
    means: np.ndarray
    whitening: np.ndarray | None = None
    response: Response | None = None


def rough_gaussians(channel: Channel, run: Run) -> Gaussians:
    """One diagonal covariance for all inputs. It is exact for a fixed channel."""
    return Gaussians(*fit_frame(channel, 256, False, run.generator("rough")))


class _Budget(NamedTuple):
    n_frame_passes: float  # over all inputs
    n_shaped: int = 0
    n_pairs: int = 0  # of each input, for its own covariance
    is_designed: bool = False


def fine_gaussians(channel: Channel, run: Run) -> Gaussians:
    """A covariance for each input, along as many axes as can be afforded."""
    n_passes, n_shaped, n_pairs, is_designed = _budget(channel)
    rotate = channel.width <= WIDEST_ROTATED
    frame, means = fit_frame(channel, n_passes, rotate, run.generator("frame"))
    if not n_shaped:
        return Gaussians(frame, means)
    if is_designed:
        return _by_design(channel, frame, n_pairs, run)
    return _by_shrinkage(channel, frame, n_shaped, n_pairs, run)


def fine_passes(channel: Channel) -> int:
    """The passes of each input that `fine_gaussians` takes."""
    n_passes, n_shaped, n_pairs, is_designed = _budget(channel)
    n_held_out = _n_held_out(n_pairs) if n_shaped and not is_designed else 0
    return 1 + 2 * (frame_pairs(channel, n_passes) + n_pairs) + n_held_out


def _budget(channel: Channel) -> _Budget:
    n_inputs, width = channel.n_inputs, channel.width
    if width > _MOST_SHAPED and is_costly(channel):
        # From the few passes that can be afforded, a covariance per input gains nothing.
        return _Budget(0)
    rotate = width <= WIDEST_ROTATED
    cost = channel.cost + (width**2 / 16 if rotate else 0)
    n_passes = min(_PASSES_PER_UNIT * width, _AFFORDABLE / cost)
    if not rotate:
        return _Budget(n_passes)

    in_full = width <= _MOST_SHAPED and n_inputs * width**2 <= _MOST_SHAPE_VALUES
    n_shaped = width if in_full else min(width, _SHAPED_IF_WIDE)
    cheap, affordable = (int(work / (2 * n_inputs * cost)) for work in (_CHEAP, _AFFORDABLE))
    n_pairs = max(channel.n_upstream + width + _SPARE_PAIRS, min(cheap, _MOST_PAIRS))
    n_slopes = n_inputs * width * channel.n_upstream
    if n_shaped == width and n_pairs <= affordable and n_slopes <= _MOST_SLOPE_VALUES:
        return _Budget(n_passes, n_shaped, n_pairs, is_designed=True)
    return _Budget(n_passes, n_shaped, int(np.clip(affordable, _FEWEST_PAIRS, _MOST_PAIRS)))


def _n_held_out(n_pairs: int) -> int:
    return 1 + n_pairs // 4


def own_noise_covariance(frame: Frame, n_shaped: int) -> np.ndarray:
    leading = frame.scales[:, None] * frame.axes[:, :n_shaped]
    return leading.T @ leading


def _by_design(channel: Channel, frame: Frame, n_pairs: int, run: Run) -> Gaussians:
    """From noise whose sample covariance is exactly I, so a linear network is fitted exactly."""
    drawn = run.generator("design").standard_normal((n_pairs, channel.n_upstream))
    left, _, right = np.linalg.svd(drawn, full_matrices=False)
    design = mirrored(left @ right * np.sqrt(n_pairs)).astype(np.float32)
    parts = []
    for rows in row_chunks(channel, len(design)):
        means, offsets = _centred(channel, frame, rows, np.tile(design, (len(rows), 1, 1)))
        slopes = offsets.mT @ design / len(design)
        residuals = offsets - design @ slopes.mT
        parts.append((means, slopes, residuals.mT @ residuals / len(design)))
        run.report(rows[-1] / channel.n_inputs)
    means, slopes, left_over = map(np.concatenate, zip(*parts, strict=True))
    left_over += own_noise_covariance(frame, channel.width)
    response = Response(slopes, _whitening(left_over))
    return Gaussians(frame, means, _whitening(slopes @ slopes.mT + left_over), response)


def _by_shrinkage(
    channel: Channel, frame: Frame, n_shaped: int, n_pairs: int, run: Run
) -> Gaussians:
    """Sample covariances, drawn towards their mean by as much as held-out passes prefer."""
    generator = run.generator("shapes")
    parts = []
    for rows in row_chunks(channel, 2 * n_pairs):
        noise = mirrored(upstream_noise(channel, generator, len(rows), n_pairs))
        means, offsets = _centred(channel, frame, rows, noise)
        shaped = offsets[..., :n_shaped]
        fresh = upstream_noise(channel, generator, len(rows), _n_held_out(n_pairs))
        held_out = (frame.place(clouds(channel, rows, fresh)) - means[:, None])[..., :n_shaped]
        parts.append((means, _second_moments(shaped), _second_moments(held_out)))
        run.report(rows[-1] / channel.n_inputs)
    means, fitted, held_out = map(np.concatenate, zip(*parts, strict=True))
    own = own_noise_covariance(frame, n_shaped)
    fitted, held_out = fitted + own, held_out + own
    pooled = fitted.mean(axis=0)
    judges = slice(None, None, 1 + len(fitted) // 512)

    def loss(share: float) -> float:
        covariances = (1 - share) * fitted[judges] + share * pooled
        misfits = np.trace(np.linalg.solve(covariances, held_out[judges]), axis1=1, axis2=2)
        return float(np.sum(misfits + np.linalg.slogdet(covariances)[1]))

    share = min(_SHRINKAGES, key=loss)
    return Gaussians(frame, means, _whitening((1 - share) * fitted + share * pooled))


def _centred(
    channel: Channel, frame: Frame, rows: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    signals = clouds(channel, rows, noise)
    placed = frame.place(signals.reshape(-1, channel.width)).reshape(signals.shape)
    means = np.einsum("npi->ni", placed) / noise.shape[1]
    return means, placed - means[:, None]


def _second_moments(offsets: np.ndarray) -> np.ndarray:
    return offsets.mT @ offsets / offsets.shape[1]


def _whitening(covariances: np.ndarray) -> np.ndarray:
    """The inverse Cholesky factors. The ridge only outweighs rounding."""
    ridge = 1e-12 * covariances * np.eye(covariances.shape[-1])
    return np.tril(np.linalg.inv(np.linalg.cholesky(covariances + ridge)))
