"""Any PyTorch source as an ExportedProgram."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from halfpixel._formats.options import ONLY_INPUT, Options
from halfpixel._formats.pytorch.affine_grid import keeping_sizes_dynamic
from halfpixel._formats.pytorch.archive import load_program
from halfpixel._formats.pytorch.branches import Branches
from halfpixel._formats.pytorch.environment import failing_as, require
from halfpixel._formats.source import Source
from halfpixel._shapes import Shape
from halfpixel.errors import InvalidInputError, UnsupportedError

# What a dynamic height, width and depth are traced at: awkward sizes, so that a module takes its general
# branches, then sizes that every usual stride and patch divides, and last an upright image.
_EXAMPLE_SIDES = ((490, 630, 70), (448, 896, 64), (448, 448, 448), (96, 96, 96), (630, 490, 70))
_EXAMPLE_BATCH, _EXAMPLE_CHANNELS = 2, 3
_EXPORT_YOURSELF = "Check the shapes, or export it with torch.export.export and convert the result."


def loaded(source: Source) -> Any:
    """The module or the program."""
    return source.content if source.path is None else load_program(source.path)


@dataclass(frozen=True)
class TracedProgram:
    exported: Any
    # What is still to be applied to its inputs.
    options: Options
    branches: Branches
    notes: tuple[str, ...] = ()


def program_of(source: Source, options: Options) -> TracedProgram:
    """A module with dynamic sizes is traced at several, until one takes no branch for special sizes."""
    torch, given = require(), loaded(source)
    if isinstance(given, torch.export.ExportedProgram):
        return TracedProgram(given, options, Branches.of(input_values(given)))
    if isinstance(given, torch.jit.ScriptModule):
        raise UnsupportedError("torch.export takes no TorchScript. Pass the module that it was made from.")
    shapes, failures, programs = named_shapes(given, options), [], list[TracedProgram]()
    notes = ("The module was in training mode, and was converted as in eval mode.",) * given.training
    tried = dict.fromkeys(
        tuple(_example_shape(x, sides) for x in shapes.values()) for sides in _EXAMPLE_SIDES
    )
    for examples in tried:
        try:
            with (
                evaluating(given),
                failing_as("PyTorch cannot export the module", UnsupportedError, _EXPORT_YOURSELF),
            ):
                exported = _exported(given, shapes, examples)
            _check_dynamic(exported, shapes)
            branches = Branches.of(input_values(exported))
            branches.check_nothing_frozen()
        except UnsupportedError as error:
            failures.append(error)
            continue
        programs.append(reduce(_joined, programs, TracedProgram(exported, Options(), branches, notes)))
        if not programs[-1].branches.checked:
            break
    if not programs:
        raise failures[min(1, len(failures) - 1)]
    return min(programs, key=lambda program: len(program.branches.checked))


def _joined(program: TracedProgram, other: TracedProgram) -> TracedProgram:
    """A condition does not matter if the other branch is the same program, as in torchvision's resize."""
    ours, theirs = ({x.canonical for x in each.branches.conditions} for each in (program, other))
    apart, (one, two) = list(ours - theirs), (program.exported, other.exported)
    if (
        len(apart) != 1
        or theirs - ours != {(~apart[0]).canonical}
        or one.graph_module.code != two.graph_module.code
    ):
        return program
    if not all(x.equal(two.constants[name]) for name, x in one.constants.items()):
        return program
    kept = tuple(x for x in program.branches.conditions if x.canonical in theirs)
    return replace(program, branches=replace(program.branches, conditions=kept))


def parameter_names(module: Any) -> list[str]:
    if isinstance(module, require().jit.ScriptModule):
        return [each.name for each in module.forward.schema.arguments[1:]]
    parameters = inspect.signature(module.forward).parameters.values()
    return [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def named_shapes(module: Any, options: Options) -> dict[str, Shape]:
    """In the order of `forward`'s parameters. If it names none, they are passed in the order given."""
    names, shapes = parameter_names(module), dict(options.shapes)
    if not shapes:
        raise InvalidInputError(
            "a PyTorch module needs the shapes of its inputs, by the names of forward's parameters: "
            f"shapes={{{(names or ['x'])[0]!r}: [1, 3, None, None]}}."
        )
    if list(shapes) == [ONLY_INPUT]:
        return {(names or ["input"])[0]: shapes[ONLY_INPUT]}
    if names and (strays := [name for name in shapes if name not in names]):
        raise InvalidInputError(
            f"forward has no parameter {strays[0]!r}. It has: {', '.join(map(repr, names))}."
        )
    return {name: shapes[name] for name in names or shapes if name in shapes}


def float_type(module: Any) -> Any:
    """Of its inputs, where nothing else says."""
    return next((x.dtype for x in module.parameters() if x.is_floating_point()), require().float32)


def device_of(module: Any) -> Any:
    return next((x.device for x in module.parameters()), "cpu")


def call_arguments(module: Any, tensors: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """By position where that will do, since a module's hooks see nothing else."""
    names = parameter_names(module)
    by_name = set(tensors) <= set(names) and list(tensors) != names[: len(tensors)]
    return ((), dict(tensors)) if by_name else (tuple(tensors.values()), {})


@contextmanager
def evaluating(module: Any) -> Iterator[None]:
    modes = {part: part.training for part in module.modules()}
    try:
        for part in modes:
            part.training = False
        yield
    finally:
        for part, mode in modes.items():
            part.training = mode


def input_values(program: Any) -> dict[str, Any]:
    """The fake tensor, or the constant, of each input that a caller gives."""
    specs = zip(program.graph_signature.input_specs, program.graph.nodes, strict=False)
    return {node.name: node.meta["val"] for spec, node in specs if spec.kind.name == "USER_INPUT"}


def _exported(module: Any, shapes: Mapping[str, Shape], lengths: Sequence[Sequence[int]]) -> Any:
    torch = require()
    dynamic, examples = torch.export.ShapesCollection(), {}
    for (name, shape), example in zip(shapes.items(), lengths, strict=True):
        examples[name] = torch.empty(example, dtype=float_type(module), device=device_of(module))
        dynamic[examples[name]] = {
            axis: torch.export.Dim.AUTO for axis, dim in enumerate(shape) if dim is None
        }
    with keeping_sizes_dynamic():
        return torch.export.export(module, *call_arguments(module, examples), dynamic_shapes=dynamic)


def _example_shape(shape: Shape, sides: Sequence[int]) -> tuple[int, ...]:
    """A tensor whose last dimension is short and known has its channels there."""
    first = 1 if len(shape) < 3 or (shape[-1] or 5) <= 4 else 2
    usual = [*[_EXAMPLE_BATCH, _EXAMPLE_CHANNELS][:first], *sides, *sides]
    return tuple(dim or example for dim, example in zip(shape, usual, strict=False))


def _check_dynamic(program: Any, shapes: Mapping[str, Shape]) -> None:
    for (name, shape), value in zip(shapes.items(), input_values(program).values(), strict=True):
        for axis, (asked, traced) in enumerate(zip(shape, value.shape, strict=True)):
            if asked is None and (isinstance(traced, int) or traced.node.expr.is_number):
                raise UnsupportedError(
                    f"axis {axis} of {name!r} cannot stay dynamic: the module needs it to be {traced}, or "
                    "turns it into a Python number. Give it a length in shapes."
                )
