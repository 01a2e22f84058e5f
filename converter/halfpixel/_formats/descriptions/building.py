"""Resolves a description's calls into steps, and writes those into a graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import onnx_ir as ir

from halfpixel import _limits as limits
from halfpixel._formats.descriptions import frameworks
from halfpixel._formats.descriptions.call import (
    Call,
    CallError,
    CallSite,
    Composite,
    Context,
    Link,
    chained,
    find_tensor,
)
from halfpixel._formats.descriptions.description import Description, Entry, call_label
from halfpixel._formats.descriptions.glue import GLUE
from halfpixel._formats.descriptions.steps.channels import Arranging
from halfpixel._formats.options import Options
from halfpixel._graph.builder import Builder
from halfpixel._report import StepReport
from halfpixel._runtime.input_files.images import ImageLayout
from halfpixel._shapes import as_shape
from halfpixel._spelling import shown
from halfpixel.errors import InvalidModelError

# Far more than a pipeline has, and few enough that a long description is read in linear time.
_REMEMBERED_CALLS = 64


@dataclass(frozen=True)
class Resolved:
    entry: Entry
    where: str
    context: Context
    links: list[Link]


def resolve(description: Description) -> tuple[list[Resolved], dict[str, str]]:
    """Each call's steps, and what each tensor's axes are taken for."""
    layouts = {each.name: _first_layout(as_shape(each.shape)) for each in description.inputs}
    calls: list[Call] = []
    resolved = []
    for number, entry in enumerate(description.entries, 1):
        call, where = entry.call, entry.call.label or call_label(number, entry.call)
        if len(call.inputs) != len(call.operands):
            names = ", ".join(call.operands)
            raise InvalidModelError(f"{where}: 'inputs' must name {names}, not {shown(list(call.inputs))}.")
        context = Context(layouts.get(call.inputs[0], ""), entry.settings, calls[-_REMEMBERED_CALLS:])
        try:
            links = list(_batched(entry, context)) if description.is_pipeline else []
            links = links or call.links(context)
        except CallError as error:
            raise InvalidModelError(f"{where}: {error}.") from error
        for link in links:
            before = layouts.get(link.inputs[0], "")
            layouts[link.output] = "HWC" if link.step.reads_file else link.step.layout_after(before)
        calls.append(call)
        resolved.append(Resolved(entry, where, context, links))
    return resolved, layouts


def build(description: Description, builder: Builder, options: Options) -> None:
    tensors = write_calls(description, builder, options)
    for name in description.outputs:
        builder.output(name, tensors[name])


def write_calls(description: Description, builder: Builder, options: Options) -> Mapping[str, ir.Value]:
    """Returns every tensor by its name."""
    shapes = options.input_shapes(
        {each.name: as_shape(each.shape) for each in description.inputs}, resizable=True
    )
    tensors: dict[str, ir.Value] = {}
    for each in description.inputs:
        if each.name in tensors:
            raise InvalidModelError(f"two inputs are named {each.name!r}. Rename one.")
        limits.check_tensor_size(each.name, shapes[each.name] or (), np.dtype(each.dtype).itemsize)
        tensors[each.name] = builder.input(each.name, each.dtype, shapes[each.name])
    resolved, _ = resolve(description)
    for call in resolved:
        for link in call.links:
            site = CallSite(builder, link.output, call.where, call.entry.settings, tensors)
            if link.output in tensors:
                raise site.invalid(f"its output {link.output!r} is the name of an earlier tensor. Rename one")
            with builder.converting(link.output):
                tensors[link.output] = link.step.emit(site, [site.tensor("inputs", x) for x in link.inputs])
    if len(set(description.outputs)) != len(description.outputs):
        raise InvalidModelError(f"'outputs' names a tensor twice: {shown(list(description.outputs))}.")
    for name in description.outputs:
        find_tensor(tensors, name, "'outputs'")
    if description.is_pipeline or any(isinstance(entry.call, Composite) for entry in description.entries):
        builder.steps += [StepReport(link.output, str(link.step)) for call in resolved for link in call.links]
    builder.notes += description.notes
    return tensors


def _first_layout(shape: tuple[int | None, ...]) -> str:
    layout = ImageLayout.of(shape)
    return layout.axes if layout and layout.axes != "NHW" else {3: "HWC", 4: "NHWC"}.get(len(shape), "")


def _batched(entry: Entry, context: Context) -> Iterator[Link]:
    """A call that takes only batches, between steps that make one of an image and undo that."""
    call = entry.call
    framework = frameworks.load(entry.framework) if entry.framework in frameworks.FRAMEWORKS else None
    layout = getattr(call, "layout", None) or (framework and framework.layout) or ""
    is_plain = not (isinstance(call, Composite) or call.reads_file or type(call) in GLUE)
    if is_plain and layout.startswith("N") and len(call.operands) == 1 and len(context.layout) in (2, 3):
        there, back = Arranging(context.layout, layout), Arranging(layout, context.layout)
        yield from chained({"batch": there, "call": call, "image": back}, call.inputs[0], call.output)
