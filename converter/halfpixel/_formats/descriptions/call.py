"""What a framework's file declares: its calls, and its own top-level keys."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from types import MappingProxyType
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
import onnx_ir as ir

from halfpixel._graph.builder import Builder
from halfpixel._graph.values import dtype_of, shape_of
from halfpixel._parameters import Also, parameters_of, plain, read_value
from halfpixel._report import keywords_text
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


class Step(ABC):
    """What can be written into a graph, and run on arrays. `str` says what it does."""

    # Whether `run` takes a Pillow image as the step before gave it. Any other step gets an array.
    takes_pillow_image: ClassVar[bool] = False
    reads_file: ClassVar[bool] = False

    @abstractmethod
    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value: ...

    def run(self, image: Any) -> Any:
        """In the library that it follows, or in NumPy where there is nothing to round."""
        raise NotImplementedError

    def layout_after(self, layout: str) -> str:
        """What the result's axes are, such as HWC, from what the image's were taken for."""
        return getattr(self, "layout", None) or layout

    @property
    def gain(self) -> float:
        """By how much it multiplies a difference in its input."""
        return 1


@dataclass(frozen=True)
class Link:
    """A step, with the names of the tensors that it reads and writes."""

    step: Step
    inputs: tuple[str, ...]
    output: str


@dataclass(frozen=True)
class Context:
    """What a call's steps may depend on."""

    layout: str
    settings: Any
    earlier: Sequence["Call"]


@dataclass(frozen=True)
class Call(Step):
    """A subclass is named as the op, and its fields are the op's parameters: see _parameters.py."""

    # What `inputs` lists, in order.
    operands: ClassVar[tuple[str, ...]] = ("image",)
    # Further names of the op.
    aliases: ClassVar[tuple[str, ...]] = ()
    # The framework's parameters that can only be null here, each with what to do in its place.
    null_keys: ClassVar[Mapping[str, str]] = MappingProxyType({})

    # For a call that no description can name: what runs it, or that it is halfpixel's own.
    library: ClassVar["Library | None"] = None
    is_ours: ClassVar[bool] = False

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

    def keywords(self) -> dict[str, Any]:
        """The parameters that the framework's own function takes."""
        return {key: value for key, value in plain(self).items() if key not in ("inputs", "output")}

    def copied_into(self, kind: type[T], **others: object) -> T:
        """A dialect's dataclass, from the parameters of the same names and from `others`."""
        return kind(**{name: getattr(self, name) for name in parameters_of(kind)} | others)  # type: ignore[arg-type]

    def links(self, context: Context) -> list[Link]:
        """Its steps. The first reads one input for each of `operands`."""
        return [Link(self, tuple(self.inputs), self.output)]

    @property
    def label(self) -> str | None:
        """How messages name it, if not by its number."""
        return None

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.output,)

    def __str__(self) -> str:
        return f"{type(self).__name__}({keywords_text(self.keywords())})"


@dataclass(frozen=True)
class Composite(Call):
    """A call that is made of steps."""

    @abstractmethod
    def steps(self, context: Context) -> Mapping[str, Step]:
        """One after another, each under a name for its result."""

    def live(self, image: np.ndarray, context: Context) -> Sequence[np.ndarray] | None:
        """Its `outputs`, from the library itself. None if the steps are all that it means."""
        return None

    def links(self, context: Context) -> list[Link]:
        return chained(self.steps(context), self.inputs[0], self.output)

    def emit(self, site: CallSite, inputs: Sequence[ir.Value]) -> ir.Value:
        raise NotImplementedError


def chained(steps: Mapping[str, Step], image: str, output: str) -> list[Link]:
    names = [image, *(f"{output}/{name}" for name in list(steps)[:-1]), output]
    return [Link(step, (a,), b) for step, (a, b) in zip(steps.values(), pairwise(names), strict=True)]


class CallError(Exception):
    """What is wrong with a call's parameters, found while its steps are chosen."""


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class Library:
    """A framework that can be run from Python."""

    name: str
    module: str
    # The description's top-level keys for a version, such as "12.1.0".
    settings: Callable[[str], Any] | None = None
    # Other descriptions are judged by a recording or by our reference, as they were when they were released.
    only_for_pipelines: bool = False

    def version(self) -> str | None:
        """None if it is not installed, or does not load."""
        try:
            return str(import_module(self.module).__version__)
        except (ImportError, RuntimeError):
            return None


@dataclass(frozen=True)
class Framework:
    calls: tuple[type[Call], ...]
    # A dataclass of the framework's further top-level keys.
    settings: type = NoSettings
    library: Library | None = None
    # The layout of its calls that do not state one, if they take only batches.
    layout: str | None = None


def listed(values: T | Sequence[T]) -> tuple[T, ...]:
    """A parameter that takes one value or a list."""
    if values == ():
        raise CallError("a list of values is empty")
    return tuple(values) if isinstance(values, Sequence) else (values,)


def find_tensor(tensors: Mapping[str, ir.Value], name: str, where: str) -> ir.Value:
    if name not in tensors:
        raise InvalidModelError(
            f"{where} names {shown(name)}, which is no input and no earlier call's output."
            f"{nearest_hint(name, {known: known for known in tensors})} Known: {shown(list(tensors))}."
        )
    return tensors[name]
