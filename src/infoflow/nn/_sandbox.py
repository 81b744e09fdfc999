"""Running a user's model and data so that afterwards nothing shows that they ran."""

import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain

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


def placement(model: torch.nn.Module, device: object) -> tuple[torch.device, torch.dtype]:
    """Where the model is measured, and at what precision: float32, unless it is in float64."""
    tensors = list(chain(model.parameters(), model.buffers()))
    if any(map(torch.nn.parameter.is_lazy, tensors)):
        raise InputError("the model has lazy layers with no weights yet; run it once first")
    is_double = any(parameter.dtype == torch.float64 for parameter in model.parameters())
    if str(device) == "auto":
        device = tensors[0].device if tensors else "cpu"
    return torch.device(str(device)), torch.float64 if is_double else torch.float32


@contextmanager
def borrowed_model(
    model: torch.nn.Module, device: torch.device, dtype: torch.dtype | None
) -> Iterator[None]:
    """The model in eval mode, eager, without autocast, and working on copies of its tensors.

    With no `dtype` it keeps its own precision and its weights, which may fill the memory.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.no_grad())
        stack.enter_context(torch.autocast(device.type, enabled=False))
        if "torch._dynamo" in sys.modules:  # otherwise nothing is compiled, and it is slow to load
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        # The fused transformer path skips the layers inside it.
        mha = torch.backends.mha
        stack.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)

        for module in model.modules():
            for attributes in (vars(module), module._buffers):
                if isinstance(attributes, dict):
                    stack.callback(_refill, attributes, dict(attributes))
            stack.callback(setattr, module, "training", module.training)
            module.training = False
        # An embedding with a greatest norm rewrites its weights whenever it runs.
        rewritten = [part for part in model.modules() if getattr(part, "max_norm", None)]
        may_change = set(map(id, chain(model.buffers(), *(own.parameters() for own in rewritten))))
        for tensor in chain(model.parameters(), model.buffers()):
            stack.callback(setattr, tensor, "data", tensor.data)
            wanted = dtype if tensor.is_floating_point() else None
            is_copied = dtype is not None or id(tensor) in may_change
            tensor.data = tensor.data.to(device, wanted, copy=is_copied)
        yield


def _refill(attributes: dict, saved: dict) -> None:
    for name in attributes.keys() - saved.keys():
        del attributes[name]
    attributes.update(saved)
