"""Running a user's model and data so that afterwards nothing shows that they ran."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from infoflow._errors import InputError


@contextmanager
def borrowed_generators(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds the global generators, which models and data sets may draw from, and restores them."""
    kinds = {device.type, *["cuda"] * torch.cuda.is_initialized()} - {"cpu", "meta"}
    with ExitStack() as stack:
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state(legacy=False))  # noqa: NPY002
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        torch.default_generator.manual_seed(seed)
        for backend in map(torch.get_device_module, kinds):
            for index in range(backend.device_count()):
                stack.callback(backend.set_rng_state, backend.get_rng_state(index), index)
            # MPS has one device, and so no call for all.
            getattr(backend, "manual_seed_all", backend.manual_seed)(seed)
        yield


class Placement(NamedTuple):
    """Where the inputs go and at what precision, and whether the model's tensors follow them."""

    device: torch.device
    dtype: torch.dtype
    moves: bool
    converts: bool


def placement(model: torch.nn.Module, device: object, full_precision: bool) -> Placement:
    """`full_precision` is float32, unless the model is in float64 or has offloaded weights."""
    tensors = list(chain(model.parameters(), model.buffers()))
    if any(map(torch.nn.parameter.is_lazy, tensors)):
        raise InputError("the model has lazy layers with no weights yet; run it once first")
    # With a device_map, hooks fetch each such weight when its layer runs.
    is_offloaded, moves = any(tensor.is_meta for tensor in tensors), str(device) != "auto"
    home = next((tensor.device for tensor in tensors if not tensor.is_meta), torch.device("cpu"))
    where = torch.device(str(device)) if moves else home
    if is_offloaded and where.type != home.type:
        raise InputError("the model has offloaded weights, and cannot be moved; use device='auto'")
    floats = [own.dtype for own in model.parameters() if own.is_floating_point()]
    if is_offloaded or not full_precision:
        return Placement(
            where, next(iter(floats), torch.float32), moves and not is_offloaded, False
        )
    return Placement(
        where, torch.float64 if torch.float64 in floats else torch.float32, moves, True
    )


@contextmanager
def borrowed_model(model: torch.nn.Module, where: Placement) -> Iterator[None]:
    """The model in eval mode, eager, without autocast, and working on copies of its tensors.

    Weights that are not converted are not copied, since they may fill the memory.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.autocast(where.device.type, enabled=False))
        if "torch._dynamo" in sys.modules:  # otherwise nothing is compiled, and it is slow to load
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        # The fused transformer path skips the layers inside it.
        mha = torch.backends.mha
        stack.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)

        for module in model.modules():
            for attributes in (vars(module), module._buffers, module._parameters):
                if isinstance(attributes, dict):
                    stack.callback(_refill, attributes, dict(attributes))
            stack.callback(setattr, module, "training", module.training)
            module.training = False
        # An embedding with a greatest norm rewrites its weights whenever it runs.
        rewritten = [part for part in model.modules() if getattr(part, "max_norm", None)]
        may_change = set(map(id, chain(model.buffers(), *(own.parameters() for own in rewritten))))
        for tensor in chain(model.parameters(), model.buffers()):
            is_copied = where.converts or id(tensor) in may_change
            if (is_copied or where.moves) and not tensor.is_meta:
                stack.callback(setattr, tensor, "data", tensor.data)
                device = where.device if where.moves else tensor.device
                dtype = where.dtype if where.converts and tensor.is_floating_point() else None
                tensor.data = tensor.data.to(device, dtype, copy=is_copied)
        yield


def _refill(attributes: dict, saved: dict) -> None:
    for name in attributes.keys() - saved.keys():
        del attributes[name]
    attributes.update(saved)
