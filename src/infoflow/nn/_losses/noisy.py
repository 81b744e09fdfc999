"""The information that passes through Gaussian noise, with no critic."""

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from infoflow._errors import InputError, require_count, require_positive
from infoflow.nn._losses.batch import read_rows, require_aligned, row_blocks, same_class

# A row's own term is e⁰, so terms below this add nothing, and they are slow to take.
_NEGLIGIBLE = -80.0


def noisy_information(
    signal: Tensor, *, sigma: float, given: Tensor | None = None, n_draws: int = 1
) -> Tensor:
    """I(X;T) in nats for T = signal + N(0, sigma²), with X uniform over the rows of the batch.

    T is a mixture of Gaussians centred on the rows (Goldfeld et al., "Estimating Information Flow
    in Deep Neural Networks", ICML 2019). The value is the mean of log p(t|x) − log p(t) over fresh
    noise from torch's global generator. It is unbiased for these rows and at most ln n, so it errs
    low for the population that they come from. Time is quadratic in the batch, and memory linear.

    Args:
        signal: A layer's outputs before its noise is added, one row per input. Further axes are
            flattened.
        sigma: The standard deviation of the noise. To learn it, or to have one for each unit,
            pass `signal / sigma` and `sigma=1`.
        given: Integer or boolean class labels Y, for I(X;T|Y). A row alone in its class adds 0.
        n_draws: Noise draws per row. The Monte Carlo error falls as the root of this.

    Returns:
        A scalar of the signal's dtype, whose gradient reaches `signal`.

    >>> signal = torch.tensor([-9.0, -9.0, 9.0, 9.0], requires_grad=True)
    >>> round(noisy_information(signal, sigma=0.5).item(), 3)  # two clusters: ln 2
    0.693
    >>> noisy_information(signal, sigma=0.5, given=torch.tensor([0, 0, 1, 1])).item() < 1e-6
    True
    """
    if isinstance(sigma, Tensor):
        raise InputError("sigma must be a number; for a tensor, pass signal / sigma and sigma=1")
    require_positive("sigma", sigma)
    require_count("n_draws", n_draws)
    rows = read_rows("signal", signal)
    if not rows.is_floating_point():
        raise InputError(f"signal must hold floats, not {rows.dtype}")
    labels = None if given is None else _read_labels(given, rows)

    # Distances by matrix product are off by nats in float32, and Apple's GPUs have no float64.
    device = torch.device("cpu") if rows.is_mps else rows.device
    labels = None if labels is None else labels.to(device)
    centres = rows.to(device).double()
    centres = (centres - centres.detach().mean(dim=0)) / float(sigma)
    offsets = centres.square().sum(dim=1) / -2

    blocks, total = row_blocks(len(rows)), centres.new_zeros(())
    # Autograd would otherwise keep every pair of rows until the backward pass.
    recompute = centres.requires_grad and len(blocks) * n_draws > 1
    for block in blocks * n_draws:
        arguments = (centres, offsets, torch.randn_like(centres[block]), labels, block)
        total = total + (
            checkpoint(_log_ratios, *arguments, use_reentrant=False, preserve_rng_state=False)
            if recompute
            else _log_ratios(*arguments)
        )
    return (total / (len(rows) * n_draws)).to(rows.dtype).to(rows.device)


def _read_labels(given: Tensor, rows: Tensor) -> Tensor:
    labels = read_rows("given", given)
    require_aligned("given", labels, "signal", rows)
    if labels.is_floating_point():
        raise InputError(
            f"given must hold integer or boolean class labels, not {labels.dtype}; "
            "for continuous conditions use InformationBound"
        )
    return labels


def _log_ratios(
    centres: Tensor, offsets: Tensor, noise: Tensor, labels: Tensor | None, block: slice
) -> Tensor:
    """The block's sum of log p(t|x) − log p(t|y), in units where sigma is 1."""
    exponents = torch.addmm(offsets, centres[block] + noise, centres.T)
    exponents = (exponents - exponents.diagonal(block.start)[:, None]).clamp(min=_NEGLIGIBLE)
    if labels is None:
        sizes = exponents.new_full((len(noise),), len(centres))
    else:
        classmates = same_class(labels, block)
        exponents = exponents.where(classmates, _NEGLIGIBLE)
        sizes = classmates.sum(dim=1, dtype=exponents.dtype)
    return (sizes.log() - exponents.logsumexp(dim=1)).sum()
