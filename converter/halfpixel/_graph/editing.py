"""Writes a piece into someone else's model, and leaves the rest of that model as it was.

The piece is finished as a model of its own, on stand-ins for the values that it reads, and is moved in only
once nothing can fail.
"""

from collections.abc import Callable, Container, Sequence
from copy import deepcopy
from dataclasses import replace

import onnx
import onnx_ir as ir

from halfpixel._graph.builder import DEFAULT_OPSET, Builder
from halfpixel._graph.finish import finish, report_on
from halfpixel._graph.image.record import read_record, read_steps, write_record, write_steps
from halfpixel._graph.naming import Namer, assign_names, namer_beside
from halfpixel._graph.opsets import OLDEST_OPSET, lower
from halfpixel._graph.resize_layout import keep_resizes_in_layout
from halfpixel._graph.respelling import FIRST_OPSET_WITH_ALLOWZERO
from halfpixel._graph.target import DEFAULT_TARGET, Target
from halfpixel._graph.values import fresh_name, shape_of, stored_tensor
from halfpixel._report import OpReport, Report
from halfpixel._shapes import shapes_agree
from halfpixel.errors import InvalidInputError, UnsupportedError

FIRST_IR_WITH_CONSTANT_INITIALIZERS, FIRST_IR_WITH_FUNCTIONS = 4, 8
_UPGRADE = f"Convert the model to opset {DEFAULT_OPSET} first, with onnx.version_converter"

Write = Callable[..., ir.Value | Sequence[ir.Value]]


def replace_node(
    model: ir.Model,
    node: ir.Node,
    write: Write,
    *,
    exact: bool = False,
    target: Target = DEFAULT_TARGET,
    operands: Sequence[ir.Value | None] | None = None,
) -> list[OpReport]:
    """Replace a node, at any depth or in a function, by what `write(builder, *operands)` returns.

    By default those are the node's inputs. Each has the type, shape and constant that the model states, and
    `write` may state what is missing.
    """
    assert node.graph is not None
    function = next((each for each in model.functions.values() if node in each.all_nodes()), None)
    edit = _Edit(model, function, node.name or node.op_type, exact, target)
    inputs = [value and edit.stand_in(value) for value in (node.inputs if operands is None else operands)]
    edit.write(write, inputs, [value for value in node.outputs if value.name])
    edit.move_into(node.graph, node)
    node.graph.remove(node, safe=True)
    return list(edit.report.ops)


def prepend(
    model: ir.Model,
    values: Sequence[ir.Value],
    write: Write,
    *,
    exact: bool = False,
    target: Target = DEFAULT_TARGET,
    further_outputs: Sequence[str] = (),
) -> Report:
    """Compute graph inputs by `write(builder)`, whose own inputs take the first one's place.

    Those are renamed if they clash. Results beyond `values` become the `further_outputs` of the model.
    """
    edit = _Edit(model, None, str(values[0].name), exact, target)
    if any(value.is_initializer() for value in values):
        raise edit.refusal("it has a default value", "Remove its initializer first")
    taken = {value.name for value in ir.convenience.create_value_mapping(model.graph).values()}
    if clash := taken.intersection(further_outputs):
        raise edit.refusal(f"it has a tensor {clash.pop()!r} already", "Give that output another name")
    further = [ir.val(name) for name in further_outputs]
    edit.write(write, [], [*values, *further])
    # A caller knows the input by this name, so what it becomes takes another.
    for value in values:
        if value.name in {each.name for each in edit.builder.inputs}:
            value.name = Namer(taken).unique(f"{value.name}/preprocessed")
    inputs = list(model.graph.inputs)
    model.graph.outputs.extend(further)
    edit.move_into(model.graph, next(iter(model.graph), None))
    inputs[inputs.index(values[0]) : inputs.index(values[0])] = edit.builder.inputs
    model.graph.inputs[:] = [value for value in inputs if value not in values]
    return edit.report


def guard_resizes(model: ir.Model, but: Container[ir.Node] = ()) -> None:
    """A piece does not see the Transposes of the model around it, which onnxruntime may move into it."""
    names = namer_beside([model.graph])
    for node in keep_resizes_in_layout(model.graph, but):
        node.name = node.outputs[0].name = names.unique(f"halfpixel/{node.op_type}")
        if model.opset_imports[""] < FIRST_OPSET_WITH_ALLOWZERO:
            node.attributes.pop("allowzero", None)


class OldOpsetError(UnsupportedError):
    """The piece would go into the same model at a newer opset."""


class _Edit:
    def __init__(
        self, model: ir.Model, function: ir.Function | None, place: str, exact: bool, target: Target
    ) -> None:
        self.model, self.function, self.place = model, function, place
        self.opset = model.opset_imports.get("", model.opset_imports.get("ai.onnx", 0))
        if not OLDEST_OPSET <= self.opset <= onnx.defs.onnx_opset_version():
            raise self.refusal(f"halfpixel cannot write opset {self.opset}", _UPGRADE, OldOpsetError)
        target = replace(target, opset=min(self.opset, target.opset or self.opset))
        self.builder = Builder(exact=exact, opset=max(self.opset, DEFAULT_OPSET), target=target)
        self.originals: dict[ir.Value, ir.Value] = {}
        self.importers = [model.opset_imports, *([] if function is None else [function.opset_imports])]

    def refusal(
        self, cause: str, remedy: str, kind: type[UnsupportedError] = UnsupportedError
    ) -> UnsupportedError:
        return kind(f"cannot edit the model at {self.place!r}: {cause}. {remedy}.")

    def stand_in(self, value: ir.Value) -> ir.Value:
        tensor = stored_tensor(value)
        twin = ir.Value(name=value.name, type=deepcopy(value.type), shape=deepcopy(value.shape))
        if tensor is not None:
            twin = ir.val(value.name, tensor.dtype, tensor.shape.numpy(), const_value=tensor)
        self.originals[twin] = value
        return twin

    def write(self, write: Write, inputs: Sequence[ir.Value | None], replaced: Sequence[ir.Value]) -> None:
        with self.builder.converting(self.place):
            written = write(self.builder, *inputs)
        results = [written] if isinstance(written, ir.Value) else written
        if len(results) != len(replaced) or not all(map(_fits, results, replaced)):
            raise InvalidInputError(
                f"cannot edit the model at {self.place!r}: it needs {_listed(replaced)}, "
                f"not {_listed(results)}. Cast or reshape what is written."
            )
        self.builder.outputs = [(fresh_name("output"), result) for result in results]
        for twin in self.originals:
            twin.const_value = None
        self.builder.inputs += [twin for twin in self.originals if twin.uses() or twin in results]
        self.piece, self.replaced = finish(self.builder), replaced
        self.report = report_on(self.piece, self.builder)
        self._check_versions()
        # The record grows, and every other entry stays.
        self.metadata = self.piece.metadata_props | self.model.metadata_props
        if self.builder.reports:
            earlier, new = read_record(self.model.metadata_props), self.builder.reports
            self.metadata |= write_record([*earlier, *new] if inputs else [*new, *earlier])
        self.metadata |= write_steps([*self.builder.steps, *read_steps(self.model.metadata_props)])

    def _check_versions(self) -> None:
        for domain, version in {**self.piece.opset_imports, "": self.opset}.items():
            # onnxruntime's optimiser imports every domain that it knows, used or not.
            graphs = (self.model.graph, *(each.graph for each in self.model.functions.values()))
            is_used = (not domain or node.domain == domain for graph in graphs for node in graph.all_nodes())
            if any(imports.get(domain, version) != version for imports in self.importers) and any(is_used):
                cause = f"it imports {domain or 'ai.onnx'} at another version than {version}"
                raise self.refusal(cause, "Give the model and its functions that version")
        if self.opset < self.builder.opset and (lack := lower(self.piece, self.opset)):
            raise self.refusal(f"opset {self.opset} cannot hold it ({lack})", _UPGRADE, OldOpsetError)

    def move_into(self, graph: ir.Graph, before: ir.Node | None) -> None:
        model, piece = self.model, self.piece.graph
        assign_names(piece, beside=[model.graph if self.function is None else self.function.graph])
        nodes, constants, results = list(piece), list(piece.initializers.values()), list(piece.outputs)
        for values in (piece.inputs, piece.outputs, piece.initializers):
            values.clear()
        piece.remove(nodes)
        for constant in constants:
            if self.function is None and model.ir_version >= FIRST_IR_WITH_CONSTANT_INITIALIZERS:
                graph.register_initializer(constant)
            else:
                held, value = ir.val(constant.name), constant.const_value
                nodes.insert(0, ir.node("Constant", [], {"value": value}, outputs=[held], name=""))
                constant.replace_all_uses_with(held)
        if before is None:
            graph.extend(nodes)
        else:
            graph.insert_before(before, nodes)
        for old, new in zip(self.replaced, results, strict=True):
            new.name, new.doc_string = old.name, old.doc_string
            if old.type is not None:
                new.type, new.shape = old.type, old.shape
            new.metadata_props.update(old.metadata_props)
            new.meta.update(old.meta)
        for old, new in (*zip(self.replaced, results, strict=True), *self.originals.items()):
            old.replace_all_uses_with(new, replace_graph_outputs=True)
        for imports in self.importers:
            imports.update(self.piece.opset_imports)
        for key, function in self.piece.functions.items():
            model.functions.setdefault(key, function)
        if self.piece.functions:
            model.ir_version = max(model.ir_version, FIRST_IR_WITH_FUNCTIONS)
        model.metadata_props.update(self.metadata)


def _fits(new: ir.Value, old: ir.Value) -> bool:
    return old.dtype in (None, new.dtype) and shapes_agree(shape_of(new), shape_of(old))


def _listed(values: Sequence[ir.Value]) -> str:
    return " and ".join(f"{value.dtype} {value.shape}" for value in values) or "nothing"
