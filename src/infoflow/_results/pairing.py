"""The form of a result's `pairing`: its units, and for each part the sums of their scores."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def pairing_field(
    units: str, count: int, sums: Mapping[tuple[Any, ...], Sequence[float]]
) -> dict[str, Any]:
    """JSON's keys are text, so each part's key is written as a JSON array."""
    kept = {json.dumps(key, ensure_ascii=False): own for key, own in sums.items() if len(own)}
    return {"units": units, "count": count, "sums": kept}


def sums_by_part(pairing: Mapping[str, Any]) -> dict[tuple[Any, ...], list[float]]:
    sums = pairing.get("sums", {})
    return {tuple(json.loads(key)): list(map(float, own)) for key, own in sums.items()}
