"""A hash of an object from a notebook or script, which has no module file to hash.

It covers the object's code and every value that the code reads, so redefining a helper or a
constant makes new runs. Restarting the kernel and running the same cells does not.
"""

import dis
import io
import pickle
import secrets
import sys
from functools import cached_property
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

from qiskit.circuit import QuantumCircuit
from sklearn.base import BaseEstimator

from qksweep.content import digest
from qksweep.maps.weights import weights_of
from qksweep.simulate import CompiledCircuit
from qksweep.spec.declaration import Declaration, declaration_of
from qksweep.tracking.user_source import is_local, source_hash

# Python fills these in by itself, some of them only on first use.
_BOOKKEEPING = {
    *("__dict__", "__weakref__", "__module__", "__doc__", "__annotations__", "__slotnames__"),
    *("__firstlineno__", "__dataclass_fields__", "__dataclass_params__", "_abc_impl"),
}
_GLOBAL_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")


def object_hash(source: object) -> str:
    try:
        return _hash(source, [])
    except Exception:  # it holds something like an open file, and might have changed unseen
        return secrets.token_hex(16)


def _hash(source: object, seen: list[object]) -> str:
    class Describer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            parts = _parts(value, seen)
            return None if parts is None else _hash(parts, seen)

    describer = Describer(buffer := io.BytesIO(), protocol=5)
    describer.fast = True  # equal values must hash alike, whether or not they are one object
    describer.dump(source)
    return digest(buffer.getvalue())


def _parts(value: Any, seen: list[object]) -> list | None:
    """What stands for a value that pickle would refuse, only name, or write unrepeatably."""
    if isinstance(value, FunctionType | type):
        if not _is_own(value):
            return None
        if value in seen:
            return ["again", seen.index(value)]
        seen.append(value)
        return _of_class(value) if isinstance(value, type) else _of_function(value)
    if isinstance(value, CodeType):
        imported = (i.argval for i in dis.get_instructions(value) if i.opname == "IMPORT_NAME")
        modules = [source_hash(name) for name in imported if is_local(name)]
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, modules]
    if isinstance(value, ModuleType):
        return [value.__name__, source_hash(value.__name__) if is_local(value.__name__) else ""]
    if isinstance(value, QuantumCircuit):
        key = CompiledCircuit(value.remove_final_measurements(inplace=False)).key
        return [key, *map(list(value.parameters).index, weights_of(value))]
    if isinstance(value, BaseEstimator):  # its pickle would name scikit-learn's version
        operational = declaration_of(value).operational
        return [type(value), {k: v for k, v in vars(value).items() if k not in operational}]
    if isinstance(value, Declaration):
        return [value.side, value.nonlinear, value.tuned, value.revision]
    if isinstance(value, set | frozenset):
        return sorted(_hash(member, seen) for member in value)
    if isinstance(value, MappingProxyType):
        return [dict(value)]
    if isinstance(value, property):
        return [value.fget, value.fset]
    if isinstance(value, cached_property):
        return [value.func]
    if hasattr(value, "__wrapped__"):  # a static method, or one that is cached or compiled
        return [value.__wrapped__]
    return None


def _is_own(definition: FunctionType | type) -> bool:
    module = definition.__module__
    unnamed = "<" in definition.__qualname__
    return unnamed or module == "__main__" or module not in sys.modules or is_local(module)


def _of_class(kind: type) -> list:
    members = {name: value for name, value in vars(kind).items() if name not in _BOOKKEEPING}
    return [kind.__name__, kind.__bases__, members]


def _of_function(function: FunctionType) -> list:
    code, scope = function.__code__, function.__globals__
    read = {name: scope[name] for name in _names(code, _GLOBAL_LOADS) if name in scope}
    for name, module in list(read.items()):  # a module's constant can be set without editing it
        if isinstance(module, ModuleType) and is_local(module.__name__):
            used = _names(code, ("LOAD_ATTR", "LOAD_METHOD"))
            read |= {f"{name}.{key}": vars(module)[key] for key in used if key in vars(module)}
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    return [code, function.__defaults__, function.__kwdefaults__, vars(function), read, enclosed]


def _names(code: CodeType, loads: tuple[str, ...]) -> list[str]:
    names = [each.argval for each in dis.get_instructions(code) if each.opname in loads]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _names(constant, loads)
    return names
