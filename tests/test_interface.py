"""The public names, signatures and flags, against a snapshot.

It shows in review what a change does to them. To record one: python tests/test_interface.py
"""

import dataclasses
import importlib
import inspect
import pkgutil
from pathlib import Path

import infoflow
from infoflow._cli import main

SNAPSHOT = Path(__file__).with_name("interface.txt")


def public_modules():
    found = pkgutil.walk_packages(infoflow.__path__, "infoflow.")
    return ["infoflow", *sorted(it.name for it in found if "._" not in it.name)]


def signature(function):
    bare = [
        it.replace(annotation=it.empty) for it in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))


def describe(name, thing):
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield name + signature(thing)
    elif inspect.isclass(thing):
        is_ours = dataclasses.is_dataclass(thing) or "__init__" in vars(thing)
        yield name + (signature(thing) if is_ours else "")
        owners = [it for it in thing.__mro__ if it.__module__.startswith("infoflow")]
        fields = getattr(thing, "__dataclass_fields__", ())
        for member in sorted({key for it in owners for key in vars(it)} - set(fields)):
            if not member.startswith("_") and not member.endswith("_request"):
                yield from describe(f"{name}.{member}", getattr(thing, member))
    else:
        yield name


def interface():
    for module in map(importlib.import_module, public_modules()):
        for name in sorted(getattr(module, "__all__", ())):
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))
    for name, command in sorted(main.commands.items()):
        for flag in sorted(flag for it in command.params for flag in it.opts + it.secondary_opts):
            yield f"$ infoflow {name} {flag}"


def test_the_interface_is_as_recorded():
    assert list(interface()) == SNAPSHOT.read_text("utf-8").splitlines()


if __name__ == "__main__":
    SNAPSHOT.write_text("\n".join(interface()) + "\n", "utf-8")
