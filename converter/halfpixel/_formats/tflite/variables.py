"""Makes constants of the variables that a model sets once and then only reads."""

from dataclasses import replace

from halfpixel._formats.tflite.model import Operator, Subgraph, Tensor

_Name = tuple[object, object]


def with_constant_variables(graph: Subgraph) -> Subgraph:
    starts = [body for each in graph.operators if each.kind == "CALL_ONCE" for body in each.bodies]
    values: dict[_Name, Tensor] = {}
    for start in starts:
        names = _names(start)
        for each in start.operators:
            if each.kind == "ASSIGN_VARIABLE" and len(each.inputs) == 2 and each.inputs[0] in names:
                values[names[each.inputs[0] or 0]] = start.tensors[each.inputs[1] or 0]
    names, tensors, operators = _names(graph), list(graph.tensors), []
    known = {index: values[name] for index, name in names.items() if name in values}
    known = {index: value for index, value in known.items() if value.data is not None}
    for each in graph.operators:
        if (
            each.kind == "READ_VARIABLE"
            and len(each.inputs) == len(each.outputs) == 1
            and each.inputs[0] in known
        ):
            tensors[each.outputs[0]] = known[each.inputs[0] or 0]
        elif not (each.kind == "VAR_HANDLE" or (each.kind == "CALL_ONCE" and _only_assigns(each))):
            operators.append(each)
    # Whatever else reads a handle is refused, so no variable can have changed.
    return replace(graph, tensors=tuple(tensors), operators=tuple(operators))


def _names(graph: Subgraph) -> dict[int, _Name]:
    return {
        each.outputs[0]: (each.options.get("container") or b"", each.options.get("shared_name"))
        for each in graph.operators
        if each.kind == "VAR_HANDLE" and each.outputs
    }


def _only_assigns(call: Operator) -> bool:
    return all(
        each.kind in ("VAR_HANDLE", "ASSIGN_VARIABLE") for body in call.bodies for each in body.operators
    )
