"""Reading a saved result."""

import inspect
import json
import os
from pathlib import Path
from typing import Any

from infoflow._errors import InputError
from infoflow._results.base import FORMAT_VERSION, Result
from infoflow._results.decomposition import Decomposition
from infoflow._results.differences import Comparison
from infoflow._results.discovered import DiscoveredGraph
from infoflow._results.estimate import Estimate
from infoflow._results.independence import IndependenceResult
from infoflow._results.information_flow import InformationFlow
from infoflow._results.link_graph import InformationGraph
from infoflow._results.pairing import pairing_field, sums_by_part
from infoflow._results.profile import LayerProfile
from infoflow._results.scanned_lags import LagScan
from infoflow._results.screened import InformationMatrix, Ranking
from infoflow._results.windows import TimeCourse

_CLASSES: dict[str, type[Result]] = {
    cls._kind: cls
    for cls in (
        *(Estimate, IndependenceResult, Decomposition, InformationMatrix, Ranking),
        *(InformationGraph, LagScan, TimeCourse, InformationFlow, LayerProfile, Comparison),
        DiscoveredGraph,
    )
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read the result that `save`, or a command's `--json`, wrote to `path`.

    Returns:
        A result of the class that was saved. Files of every earlier release open too.

    Example:
        >>> import tempfile, infoflow as fl
        >>> found = fl.mutual_information(list("aabb"), list("ccdd"), estimator="discrete")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     found.save(f"{folder}/found.json")
        ...     load(f"{folder}/found.json") == found
        True
    """
    try:
        stored = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a saved result: it is not valid JSON ({error})") from None
    return from_dict(stored, path)


def from_dict(stored: Any, path: object) -> Any:
    """The inverse of `to_dict`. `path` names the source in messages."""
    if not isinstance(stored, dict) or not isinstance(stored.get("format_version"), int):
        raise InputError(f"{path} is not a saved result: it has no format_version")

    stored = dict(stored)
    version, kind = stored.pop("format_version"), str(stored.pop("kind", None))
    writer = stored.pop("infoflow_version", "of an unknown version")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version} (infoflow {writer}), and this release reads "
            f"up to {FORMAT_VERSION}. Upgrade infoflow."
        )
    if version < 1:
        raise InputError(f"{path} is damaged: there is no format version {version}")
    if kind not in _CLASSES:
        raise InputError(f"{path} holds a result of unknown kind {kind!r} (infoflow {writer})")
    try:
        result = _CLASSES[kind](**stored)
        _use_once(result)
    except KeyError as error:
        raise InputError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError, AttributeError, IndexError, ArithmeticError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    result._coerce(_version=str(writer))
    return result


def _use_once(result: Result) -> None:
    """Settings and diagnostics have no fixed form, so only using them shows that they are whole."""
    repr(result)
    result.methods()
    result.to_dict()
    if result.pairing:
        pairing_field(
            result.pairing["units"], result.pairing["count"], sums_by_part(result.pairing)
        )
    for name, _ in inspect.getmembers(type(result), lambda member: isinstance(member, property)):
        getattr(result, name)
