"""What differs with the kind of target. Each task is a module with the functions of `binary`."""

from importlib import import_module
from types import ModuleType


def task_named(name: str) -> ModuleType:
    return import_module(f"{__name__}.{name}")
