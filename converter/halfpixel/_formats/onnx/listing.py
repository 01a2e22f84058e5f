"""Lists an ONNX model's image ops. A standard one is read as it stands, and ours as the source had it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import onnx_ir as ir

from halfpixel._dialects.catalog import restore
from halfpixel._formats.onnx.shapes import IMAGE_OPS
from halfpixel._formats.onnx.sites import Site, visit_sites
from halfpixel._formats.source import Listing
from halfpixel._graph.builder import DOMAIN
from halfpixel._graph.image.catalog import OWN_OPS, own_op
from halfpixel._graph.image.inlining import plain_tables
from halfpixel._graph.image.reconciling import constant_in_file, expected_call, is_same, reconciled
from halfpixel._graph.image.record import damaged, read_record, read_steps
from halfpixel._graph.naming import source_name
from halfpixel._graph.values import shape_of
from halfpixel._report import INLINED
from halfpixel._sampling.ops import ImageOp, LocatedOp
from halfpixel._sampling.resize import ResizeSpec
from halfpixel._sampling.spec import Spec
from halfpixel.errors import HalfpixelError, InvalidModelError

_NEWER = "It was converted by a halfpixel that describes it in terms that this one does not have."
_UNRECORDED = "The model holds halfpixel's own ops, but has lost the metadata that describes them."


def list_ops(model: ir.Model) -> Listing:
    try:
        return _Lister(model).listing()
    except (OSError, TypeError, ValueError) as error:
        raise InvalidModelError(
            f"a table or an attribute of one of our ops is missing or damaged: {error}"
        ) from error


class _Lister:
    def __init__(self, model: ir.Model) -> None:
        sites: list[Site] = []
        visit_sites(model, sites.append)
        self._model, self._standard = model, {site.node: site.located for site in sites}
        self._entries = read_record(model.metadata_props)
        self._listed: dict[ir.Node, LocatedOp] = dict(self._standard)
        emitted = {at.emitted for at in self._entries}
        # The nodes that no entry has claimed, under the name of the source's node that each was made for.
        self._free: dict[str, list[ir.Node]] = defaultdict(list)
        for node in model.graph.all_nodes():
            op = own_op(node)
            if node in self._standard or (op and (op.family or _emitted(node) in emitted or op.inputs[1:])):
                self._free[source_name(node)].append(node)
        self._names = {at.name for at in self._entries}

    def listing(self) -> Listing:
        inlined, notes, settled = [], [], set()
        for at, rules in _restored(self._entries):
            if at.emitted in IMAGE_OPS:
                continue
            if self._claim(at, rules):
                settled.add(at.name)
            elif any(own_op(node) for node in self._free[at.name]):
                continue
            elif (rule := self._inlined(at, rules)) is not None:
                inlined.append(replace(at, op=rule, emitted=INLINED))
            else:
                notes.append(f"The file's record has the op {at.name!r}, which the graph does not hold.")
        if any(own_op(x) for name, nodes in self._free.items() if name not in settled for x in nodes):
            notes.append(_UNRECORDED)
        placed = [self._listed[node] for node in self._model.graph.all_nodes() if node in self._listed]
        return Listing((*placed, *inlined), tuple(notes), read_steps(self._model.metadata_props))

    def _claim(self, at: LocatedOp, rules: Sequence[ImageOp[Spec]]) -> bool:
        named = self._free[at.name]
        # Another tool may have renamed the node, or changed its type.
        strays = (self._free[name] for name in list(self._free) if name not in self._names)
        same = ((nodes, x) for nodes in (named, *strays) for x in nodes if _emitted(x) == at.emitted)
        nodes, node = next(same, None) or (named, next(filter(own_op, named), None))
        if node is not None:
            nodes.remove(node)
            self._listed[node] = reconciled(at, rules, node) if rules else at
        return node is not None

    def _inlined(self, at: LocatedOp, rules: Sequence[ImageOp[Spec]]) -> ImageOp[Spec | None] | None:
        """The rule whose tables a model holds, if our ops' bodies stand in it in their nodes' places."""
        name = str(at.emitted).removeprefix(f"{DOMAIN}.")
        if (DOMAIN, name, "") in self._model.functions or (name in OWN_OPS and OWN_OPS[name].body is None):
            return None
        values = [value for graph in self._model.graphs() for value in graph.initializers.values()]
        held = [(x, x.const_value.size) for x in values if x.const_value is not None]
        lengths = {length for value, _ in held for length in shape_of(value) or ()}

        def holds(tables: Iterable[np.ndarray]) -> bool:
            # The layout pass adds axes of length 1.
            return all(
                any(
                    size == table.size and is_same(np.asarray(constant_in_file(x)).ravel(), table.ravel())
                    for x, size in held
                )
                for table in tables
            )

        is_fixed = None not in (*at.input_sides, *at.output_sides) and not at.is_huge
        for rule in rules:
            call = expected_call(replace(at, op=rule), lengths)  # type: ignore[arg-type]
            tables = [table.numpy() for table in (call.operands if call else ()) if table.is_known]
            if call is None or (
                is_fixed
                and isinstance(rule.spec, ResizeSpec)
                and not rule.spec.roles[1:]
                and len(tables) < len(call.operands)
            ):
                continue
            if holds(tables) or (
                (plain := plain_tables(replace(at, op=rule), call)) is not None and holds(plain)
            ):
                return rule
        return None if rules else at.op


def _restored(entries: Sequence[LocatedOp]) -> Iterator[tuple[LocatedOp, list[ImageOp[Spec]]]]:
    """Each entry with the rules that it may have, the likeliest first. None if its dialect is unknown."""
    seen: Counter[object] = Counter()
    for at in entries:
        try:
            rules = restore(at, only_pass=at.handle)
        except HalfpixelError as error:
            raise damaged(str(error)) from error
        # Under an If, a setting's rules have an entry each, in order.
        turn = seen[at.name, at.handle] % len(rules) if rules else 0
        seen[at.name, at.handle] += 1
        at = replace(at, handle=None, op=at.op if rules else replace(at.op, notes=(_NEWER,)))
        yield at, rules[turn:] + rules[:turn]


def _emitted(node: ir.Node) -> str:
    return f"{node.domain}.{node.op_type}"
