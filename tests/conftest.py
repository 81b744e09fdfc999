"""`pytest --device cuda` makes the card the meaning of device="auto" in every test.

`--device cpu:0` does the same for the torch kernels on the CPU. Neither reaches subprocesses.
"""

import pytest

from infoflow import InputError
from infoflow._runtime import device as devices

TORCH_ON_CPU = "cpu:0"


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help=f"cpu, {TORCH_ON_CPU}, cuda or cuda:N")


def pytest_configure(config):
    name = config.getoption("--device")
    try:
        devices.AUTO = name if name == TORCH_ON_CPU else devices.resolve_device(name)
    except InputError as error:
        raise pytest.UsageError(str(error)) from None


@pytest.fixture(scope="session", autouse=True)
def _networks_on_the_card():
    """For a network, "auto" would mean wherever it already is."""
    if not devices.AUTO.startswith("cuda"):
        yield
        return
    from infoflow.nn import _flow, _sandbox

    def placement(model, device):
        return _sandbox.placement(model, devices.AUTO if device == "auto" else device)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_flow, "placement", placement)
        yield


@pytest.fixture(scope="session")
def device():
    """Where the torch kernels are tested."""
    return devices.AUTO if devices.AUTO.startswith("cuda") else TORCH_ON_CPU
