"""Which torch device the networks and kernels use."""

from infoflow._errors import InputError

# Not CUDA, even where there is a card: a seed should give the same numbers on every machine.
AUTO = "cpu"


def resolve_device(device: object) -> str:
    """Loads torch only when an accelerator is asked for by name."""
    name = str(device)
    if name in ("auto", "cpu"):
        return AUTO if name == "auto" else name
    kind, _, index = name.partition(":")
    if kind != "cuda" or (index and not index.isdecimal()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N', not {device!r}")

    import torch

    available = torch.cuda.device_count()
    if int(index or 0) >= available:
        raise InputError(
            f"device {name!r} is not there: torch {torch.__version__} finds {available} "
            "CUDA devices. Use device 'cpu'."
        )
    return name
