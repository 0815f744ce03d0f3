"""Lazy package attributes (PEP 562), so that a station or `--help` loads only what it uses."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module


def lazy_exports(package: str, names: Mapping[str, Sequence[str]]) -> Callable[[str], object]:
    """A `__getattr__` for `package`. `names` lists its exports by the submodule that has them."""
    modules = {name: module for module, exported in names.items() for name in exported}

    def get(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return get
