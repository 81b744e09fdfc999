"""The fields and methods that every result has."""

import json
import math
import operator
import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, Self

from infoflow._errors import EstimationWarning, require_choice
from infoflow._results.plain import to_plain, write_atomically
from infoflow._version import __version__

# Version 2 only adds kinds, and fields that have defaults, so version 1 needs no migration.
FORMAT_VERSION = 2
Unit = Literal["nats", "bits"]
_NATS_PER = {"nats": 1.0, "bits": math.log(2)}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(ABC):
    """Subclasses coerce their fields in `__post_init__`, which also rebuilds a loaded result."""

    _kind: ClassVar[str]

    estimator: str
    n_samples: int
    seed: int | None
    unit: Unit = "nats"
    variables: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    diagnostics: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_choice("unit", self.unit, _NATS_PER)
        if isinstance(self.warnings, str) or not all(
            isinstance(text, str) for text in (self.estimator, *self.warnings)
        ):
            raise TypeError("estimator must be text, and warnings a list of texts")
        self._coerce(
            n_samples=operator.index(self.n_samples),
            seed=None if self.seed is None else operator.index(self.seed),
            variables={role: tuple(map(str, names)) for role, names in self.variables.items()},
            settings=to_plain(dict(self.settings)),
            warnings=tuple(self.warnings),
            diagnostics=to_plain(dict(self.diagnostics)),
        )

    def to(self, unit: Unit) -> Self:
        """The same result in "nats" or "bits". Diagnostics stay in nats."""
        require_choice("unit", unit, _NATS_PER)
        return replace(self, unit=unit, **self._scaled(_NATS_PER[self.unit] / _NATS_PER[unit]))

    def to_dict(self) -> dict[str, Any]:
        """Every field, as values that strict JSON can hold."""
        header = {
            "kind": self._kind,
            "format_version": FORMAT_VERSION,
            "infoflow_version": __version__,
        }
        return header | {f.name: to_plain(getattr(self, f.name)) for f in fields(self)}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON that `infoflow.load` reads back."""
        write_atomically(path, json.dumps(self.to_dict(), allow_nan=False) + "\n")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Result) and self.to_dict() == other.to_dict()

    @abstractmethod
    def _scaled(self, factor: float) -> dict[str, Any]:
        """Each field that is an amount of information, times `factor`."""

    def _coerce(self, **values: Any) -> None:
        for name, value in values.items():
            object.__setattr__(self, name, value)


def emit_warnings(result: Result) -> None:
    """Call from the public function, so that each warning points at the user's line."""
    for message in result.warnings:
        warnings.warn(message, EstimationWarning, stacklevel=3)
