"""Values as plain JSON, for passing between a check and an answer.

The grader runs an answer in another process and trusts nothing that comes back, so there is no
pickle: decoding builds only arrays, numbers, text, containers and the course's problems. A
notebook sends its values the same way, so an answer behaves alike in both places.
"""

import base64
import dataclasses
import functools
import importlib
import inspect
import numbers
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

CLASSES = {"MDP": "mdp", "Evaluation": "mdp", "LQR": "lqr", "LQREvaluation": "lqr"}


@dataclasses.dataclass(frozen=True)
class Opaque:
    """A placeholder for a value that cannot be encoded."""

    kind: str

    def __repr__(self) -> str:
        return f"<a {self.kind}>"


def course_kind(value: Any) -> str | None:
    """Which of the course's `CLASSES` a value is, if any."""
    ours = (cls.__name__ for cls in type(value).__mro__ if cls.__module__.startswith("rlcourse."))
    return next((name for name in ours if name in CLASSES), None)


def _course_class(kind: str) -> type:
    return getattr(importlib.import_module(f"rlcourse.problems.{CLASSES[kind]}"), kind)


@functools.cache
def _parameters(kind: str) -> list[str]:
    return list(inspect.signature(_course_class(kind)).parameters)


def parts(value: Any) -> dict[str, Any] | None:
    """The named parts of a problem, an evaluation or another record; None for anything else."""
    if isinstance(value, SimpleNamespace):
        return vars(value)
    if kind := course_kind(value):
        names = _parameters(kind)
    elif dataclasses.is_dataclass(value) and not isinstance(value, type | Opaque):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        return None
    return {name: getattr(value, name) for name in names}


def encode(value: Any, functions: list[Callable] | None = None) -> Any:
    """Turn a value into JSON data. A function is appended to `functions`, and sent as its index."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, complex):
        value = np.asarray(value)
    if type(value).__module__.startswith("scipy.sparse"):
        value = value.toarray()
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biufc":
            return encode(value.tolist(), functions)
        if value.dtype.char in "gG":  # a long double's bytes differ from system to system
            value = value.astype(float if value.dtype.kind == "f" else complex)
        data = base64.b64encode(np.asarray(value).tobytes()).decode()
        return ["array", value.dtype.str, value.shape, data]
    if isinstance(value, Mapping):
        return ["dict", [[encode(k), encode(v, functions)] for k, v in value.items()]]
    if isinstance(value, list | tuple | range | set | frozenset):
        kind = "tuple" if isinstance(value, tuple) else "list"
        return [kind, [encode(item, functions) for item in value]]
    if (named := parts(value)) is not None:
        return [course_kind(value) or "record", encode(named, functions)]
    if functions is not None and callable(value):
        functions.append(value)
        return ["function", len(functions) - 1]
    if functions is not None and isinstance(value, np.random.Generator):
        return ["generator", value.bit_generator.state]
    return ["opaque", type(value).__name__]


def decode(data: Any, function: Callable[[int], Callable] | None = None) -> Any:
    """Undo `encode`. `function(index)` gives a proxy for a function that was sent as its index."""
    match data:
        case None | bool() | int() | float() | str():
            return data
        case ["array", str(dtype), shape, str(text)] if np.dtype(dtype).kind in "biufc":
            return np.frombuffer(base64.b64decode(text), dtype).reshape(shape).copy()
        case ["dict", pairs]:
            return {decode(k): decode(v, function) for k, v in pairs}
        case ["list", items]:
            return [decode(item, function) for item in items]
        case ["tuple", items]:
            return tuple(decode(item, function) for item in items)
        case ["record", named]:
            return SimpleNamespace(**decode(named, function))
        case [str(kind), named] if kind in CLASSES:
            return _course_class(kind)(**decode(named))
        case ["function", int(index)] if function:
            return function(index)
        case ["generator", state] if function:
            rng = np.random.default_rng(0)
            rng.bit_generator.state = state
            return rng
        case ["opaque", str(kind)]:
            return Opaque(kind)
    raise ValueError("not plain data")
