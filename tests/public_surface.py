"""Describes what programs can rely on. After a release, pin it with:

python tests/public_surface.py > tests/released.json
"""

import dataclasses
import inspect
import json
from importlib import import_module

import click

PACKAGES = ["halting"] + [
    f"halting.{name}" for name in ("datasets", "graphs", "kernels", "laplacian", "models", "svm")
]
# What the manual shows, though no `__all__` names it.
SHOWN = ["halting.experiments.results.load_run", "halting.report.accuracy.kernel_accuracy"]


def arguments(function):
    """Return the arguments as they are written, with a * before the keyword-only ones."""
    written = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in written:
            written.append("*")
        if one.name != "self":
            written.append(str(one.replace(annotation=one.empty)))
    return written


def members(cls):
    """Yield the public members that this package defines, with the arguments of the methods."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("halting")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    for name in sorted(names):
        if not name.startswith(("_", "set_")):  # scikit-learn generates set_fit_request
            member = getattr(cls, name, None)
            is_method = inspect.isfunction(member) or inspect.ismethod(member)
            yield name, arguments(member) if is_method else None


def names():
    found = {}
    exported = [f"{one}.{name}" for one in PACKAGES for name in import_module(one).__all__]
    for path in exported + SHOWN:
        module, _, name = path.rpartition(".")
        value = getattr(import_module(module), name)
        is_error = inspect.isclass(value) and issubclass(value, Exception)
        found[path] = arguments(value) if callable(value) and not is_error else None
        # A class that the top level repeats is described once, under its own package.
        if inspect.isclass(value) and module != "halting":
            found |= {f"{path}.{member}": given for member, given in members(value)}
    return found


def flags(command, path="halting"):
    found = {path: [name for one in command.params for name in one.opts + one.secondary_opts]}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= flags(command.get_command(context, name), f"{path} {name}")
    return found


def surface():
    from halting.cli import main
    from halting.kernels.catalog import KERNELS, expand_grid
    from halting.selection.config import Config

    return {
        "names": names(),
        "flags": flags(main),
        "config keys": dict.fromkeys(Config.model_fields),
        "kernel defaults": {name: spec.defaults for name, spec in KERNELS.items()},
        "kernel grids": {name: [str(one) for one in expand_grid(name)] for name in KERNELS},
    }


if __name__ == "__main__":
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in entries.items())
        + "\n}"
        for section, entries in surface().items()
    )
    print("{\n" + ",\n".join(sections) + "\n}")
