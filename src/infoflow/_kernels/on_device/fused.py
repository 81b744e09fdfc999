"""The plain mixture sum as one Triton kernel, in which no distance leaves the registers."""

import math
from contextlib import nullcontext

import torch
import triton
import triton.language as tl
from torch import Tensor

_QUERIES, _CENTRES = 64, 64  # the sides of a tile
# Few queries would leave most of a card idle, so programs also divide the centres.
_PROGRAMS_WANTED = 4096


def fused_log_sums(queries: Tensor, centres: Tensor) -> Tensor:
    """ln Σ 2^(−r²) for each query. Both arrays are float32, contiguous and (column, row)."""
    (n_columns, n_queries), n_centres = queries.shape, centres.shape[1]
    n_blocks, n_tiles = triton.cdiv(n_queries, _QUERIES), triton.cdiv(n_centres, _CENTRES)
    span = _CENTRES * triton.cdiv(n_tiles, triton.cdiv(_PROGRAMS_WANTED, n_blocks))
    n_spans = triton.cdiv(n_centres, span)
    logs = queries.new_empty(n_spans, n_queries)
    # Triton launches on the current device, whichever one holds the tensors.
    with torch.cuda.device(queries.device) if queries.is_cuda else nullcontext():
        _add_span[n_blocks, n_spans](
            queries, centres, logs, n_queries, n_centres, span, n_columns, _QUERIES, _CENTRES
        )
    return (logs.double() * math.log(2)).logsumexp(dim=0)


@triton.jit
def _add_span(  # type: ignore[no-untyped-def]  # Triton reads annotations as its own types
    queries,
    centres,
    logs,
    n_queries,
    n_centres,
    span,
    n_columns: tl.constexpr,
    height: tl.constexpr,
    width: tl.constexpr,
):
    """log₂ of the sum over one span of centres, for one block of queries."""
    rows = tl.program_id(0) * height + tl.arange(0, height)
    is_query = rows < n_queries
    first = tl.program_id(1) * span
    nearest = tl.full((height,), float("inf"), tl.float32)
    total = tl.zeros((height,), tl.float32)
    for start in range(first, tl.minimum(first + span, n_centres), width):
        places = start + tl.arange(0, width)
        is_centre = places < n_centres
        own, others = queries + rows, centres + places
        squares = tl.zeros((height, width), tl.float32)
        for _ in range(n_columns):
            gaps = tl.load(own, is_query, 0.0)[:, None] - tl.load(others, is_centre, 0.0)[None, :]
            squares += gaps * gaps
            own += n_queries
            others += n_centres
        squares = tl.where(is_centre[None, :], squares, float("inf"))
        # The total is kept relative to the nearest centre so far, so it cannot underflow.
        nearer = tl.minimum(nearest, tl.min(squares, axis=1))
        terms = tl.exp2(nearer[:, None] - squares)
        total = total * tl.exp2(nearer - nearest) + tl.sum(terms, axis=1)
        nearest = nearer
    tl.store(logs + tl.program_id(1) * n_queries + rows, tl.log2(total) - nearest, is_query)
