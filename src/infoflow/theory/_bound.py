"""What every bound returns, and the search that inverts any of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from infoflow._errors import InputError, require_positive
from infoflow.theory._logs import exp_or_inf

_LARGEST_SIZE = 2**8192
_EXACT_BITS = 40  # beyond these, a float logarithm soon stops telling n from n + 1


@dataclass(frozen=True, repr=False)
class Bound:
    """The value of a bound. `float()` gives `value`.

    Attributes:
        log_value: Its natural logarithm, which stays finite where `value` overflows or is 0.
        vacuous: Whether it says no more than is known without any data.
    """

    log_value: float
    vacuous: bool

    @property
    def value(self) -> float:
        return exp_or_inf(self.log_value)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        fits = abs(self.log_value) < 700 or math.isinf(self.log_value)
        shown = f"{self.value:.4g}" if fits else f"exp({self.log_value:.4g})"
        return f"Bound({shown}{', vacuous' if self.vacuous else ''})"


def samples_needed(bound: Callable[[int], Bound], *, at_most: float) -> int:
    """The sample size, from 2 up, at which a bound falls to `at_most`.

    The bound is met at the size returned and not at one fewer. Above 10¹² the size is rounded up
    in about its twelfth digit.

    Args:
        bound: Takes a sample size and returns a `Bound`.
        at_most: The value wanted, not its logarithm.

    Returns:
        A whole number of rows.

    Example:
        >>> from infoflow.theory import entropy_risk
        >>> size = samples_needed(lambda n: entropy_risk(n, dim=1, sigma=1), at_most=0.01)
        >>> f"{size:.1e}"
        '2.6e+06'
    """
    require_positive("at_most", at_most)
    if not callable(bound) or not isinstance(bound(2), Bound):
        raise InputError("bound must be a function that takes a sample size and returns a Bound")

    def is_met(size: int) -> bool:
        return bound(size).log_value <= math.log(at_most)

    too_few, enough = 1, 2
    while not is_met(enough):
        if enough >= _LARGEST_SIZE:
            raise InputError(f"the bound is still above {at_most:g} with 10^2466 samples")
        too_few, enough = enough, enough**2
    while enough - too_few > max(1, enough >> _EXACT_BITS):
        middle = max(math.isqrt(too_few * enough), too_few + 1)
        too_few, enough = (too_few, middle) if is_met(middle) else (middle, enough)
    return enough
