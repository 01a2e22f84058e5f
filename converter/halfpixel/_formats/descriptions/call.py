"""What a framework's file declares: its calls, and its own top-level keys."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._parameters import Also, parameters_of, plain, read_value
from halfpixel._shapes import Shape
from halfpixel._spelling import nearest_hint, shown
from halfpixel.errors import InvalidModelError, UnsupportedError

T = TypeVar("T")


@dataclass(frozen=True)
class CallSite:
    """One call on its way into the graph."""

    builder: Builder
    # The name of the call's output, under which the report lists the call.
    name: str
    # How messages name the call.
    where: str
    # The description's top-level keys, as the framework's `settings` class.
    settings: Any
    tensors: Mapping[str, ir.Value]

    def tensor(self, key: str, name: str) -> ir.Value:
        """The tensor that the parameter `key` names."""
        return find_tensor(self.tensors, name, f"{self.where}: {key!r}")

    def shape(self, value: ir.Value) -> Shape:
        """In a description every rank is known."""
        shape = shape_of(value)
        assert shape is not None
        return shape

    def check_dtype(self, role: str, value: ir.Value, allowed: Sequence[str]) -> None:
        if dtype_of(value).name not in allowed:
            raise self.invalid(f"its {role} is {dtype_of(value).name}. Allowed: {', '.join(allowed)}")

    def invalid(self, fault: str) -> InvalidModelError:
        """For a call that the framework itself would refuse."""
        return InvalidModelError(f"{self.where}: {fault}.")

    def unsupported(self, cause: str, remedy: str) -> UnsupportedError:
        return UnsupportedError(f"cannot convert {self.where}: {cause}. {remedy}.")


@dataclass(frozen=True)
class Call(ABC):
    """A subclass is named as the op, and its fields are the op's parameters: see _parameters.py."""

    # What `inputs` lists, in order.
    operands: ClassVar[tuple[str, ...]] = ("image",)
    # Further names of the op.
    aliases: ClassVar[tuple[str, ...]] = ()
    # Whether `run` takes a Pillow image as the call before gave it. Any other call gets an array.
    takes_pillow_image: ClassVar[bool] = False
    # The framework's parameters that can only be null here, each with what to do in its place.
    null_keys: ClassVar[Mapping[str, str]] = MappingProxyType({})

    inputs: Annotated[str | Sequence[str], Also("input")]
    output: str

    def __post_init__(self) -> None:
        # Python's callers get the checks and spellings that a file gets.
        for name, parameter in parameters_of(type(self)).items():
            value = read_value(parameter.annotation, getattr(self, name), f"{type(self).__name__}: {name!r}")
            object.__setattr__(self, name, (value,) if name == "inputs" and isinstance(value, str) else value)

    def to_dict(self) -> dict[str, Any]:
        """The call as an entry of a description's `calls`."""
        return {"op": type(self).__name__, **plain(self)}

    def copied_into(self, kind: type[T], **others: object) -> T:
        """A dialect's dataclass, from the parameters of the same names and from `others`."""
        return kind(**{name: getattr(self, name) for name in parameters_of(kind)} | others)  # type: ignore[arg-type]

    @abstractmethod
    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        """Write the call into `site.builder`. There is one input for each of `operands`."""

    def run(self, image: Any) -> Any:
        """In the framework itself, for one that has a `library`."""
        raise NotImplementedError


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Library:
    """A framework that can be run from Python."""

    name: str
    module: str
    # The description's top-level keys for a version, such as "12.1.0".
    settings: Callable[[str], object] = lambda version: NoSettings()

    def version(self) -> str:
        """Raises ImportError if it is not installed."""
        return str(import_module(self.module).__version__)


@dataclass(frozen=True)
class Framework:
    calls: tuple[type[Call], ...]
    # A dataclass of the framework's further top-level keys.
    settings: type = NoSettings
    library: Library | None = None


def find_tensor(tensors: Mapping[str, ir.Value], name: str, where: str) -> ir.Value:
    if name not in tensors:
        raise InvalidModelError(
            f"{where} names {shown(name)}, which is no input and no earlier call's output."
            f"{nearest_hint(name, {known: known for known in tensors})} Known: {shown(list(tensors))}."
        )
    return tensors[name]
