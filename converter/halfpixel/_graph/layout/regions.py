"""Changes the layout of whole regions of layout-neutral nodes, wherever that leaves fewer Transposes."""

from collections.abc import Iterable, Iterator

import onnx_ir as ir

from halfpixel._graph.builder import TO_CHANNELS_FIRST
from halfpixel._graph.layout import transposes
from halfpixel._graph.layout.rules import BROADCASTING, ELEMENTWISE, RANK, Rule, rule_for
from halfpixel._graph.layout.transposes import Perm, compose, inverse, moved_bytes, origin, perm_of

Rules = dict[ir.Node, Rule]
# The number of Transposes, then the bytes that they move.
Cost = tuple[int, int]


def minimize_transposes(graph: ir.Graph) -> None:
    """Works on one graph, not on its subgraphs. New constants are left for the caller to adopt."""
    for node in list(graph):
        if perm_of(node) is not None:
            transposes.simplify(node)
    # First only what lies between two Transposes, so that a costly branch does not hold back its trunk.
    for select in (_between_transposes, dict):
        graph.sort()
        for members in _connected(select(_rules(graph))):
            _Region(graph, members).improve()
    graph.sort()
    # Then keep activations and quantization next to their convolution, where runtimes fuse them.
    for node in list(graph):
        if node.op_type in ELEMENTWISE | BROADCASTING and (rule := rule_for(node)) is not None:
            _Region(graph, {node: rule}).improve(on_a_tie=TO_CHANNELS_FIRST)
    for node in graph:
        if perm_of(node) is not None:
            transposes.replace_by_reshape(node)
    graph.sort()


def _rules(graph: ir.Graph) -> Rules:
    rules = ((node, rule_for(node)) for node in graph)
    return {
        node: rule for node, rule in rules if rule is not None and not transposes.is_stored(node.outputs[0])
    }


def _feeders(node: ir.Node, rule: Rule) -> Iterator[ir.Node]:
    for slot in rule.slots:
        value = node.inputs[slot]
        if value is not None and (producer := value.producer()) is not None:
            yield producer


def _between_transposes(rules: Rules) -> Rules:
    after: Rules = {}
    for node, rule in rules.items():
        if any(feeder in after or perm_of(feeder) for feeder in _feeders(node, rule)):
            after[node] = rule
    between: Rules = {}
    for node, rule in reversed(after.items()):
        if node.op_type == "Shape" or any(user in between or perm_of(user) for user in node.successors()):
            between[node] = rule
    return dict(reversed(between.items()))


def _connected(rules: Rules) -> Iterable[Rules]:
    parents = {node: node for node in rules}

    def root(node: ir.Node) -> ir.Node:
        while parents[node] is not node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    # Readers of one Transpose go together too, since it stays as long as any of them needs it.
    first_readers: dict[ir.Node, ir.Node] = {}
    for node, rule in rules.items():
        for feeder in _feeders(node, rule):
            if feeder in rules and rules[feeder].transposes_outputs:
                parents[root(node)] = root(feeder)
            elif perm_of(feeder):
                parents[root(node)] = root(first_readers.setdefault(feeder, node))
    regions: dict[ir.Node, Rules] = {}
    for node, rule in rules.items():
        regions.setdefault(root(node), {})[node] = rule
    return regions.values()


class _Region:
    """Nodes that change their layout together."""

    def __init__(self, graph: ir.Graph, members: Rules) -> None:
        self.graph, self.members = graph, members
        self.values = [
            value for node, rule in members.items() if rule.transposes_outputs for value in node.outputs
        ]
        self.slots = {(node, slot) for node, rule in members.items() for slot in rule.slots}
        inner = set(self.values)
        self.entries = [
            (node, slot)
            for node, rule in members.items()
            for slot in rule.slots
            if node.inputs[slot] not in inner
        ]

    def improve(self, on_a_tie: Perm | None = None) -> None:
        perms = [
            perm for perm in self._neighbouring_perms() if all(r.accepts(perm) for r in self.members.values())
        ]
        change, perm = min(((self._change(perm), perm) for perm in perms), default=((1, 0), None))
        if perm is not None and (change < (0, 0) or (change == (0, 0) and perm == on_a_tie)):
            self._transpose(perm)

    def _inputs(self) -> list[ir.Value]:
        return list(
            dict.fromkeys(value for node, slot in self.entries if (value := node.inputs[slot]) is not None)
        )

    def _outside_uses(self, value: ir.Value) -> list[tuple[ir.Node, int]]:
        return [(user, slot) for user, slot in value.uses() if (user, slot) not in self.slots]

    def _neighbouring_perms(self) -> set[Perm]:
        incoming = (perm_of(value.producer()) for value in self._inputs())
        outgoing = (perm_of(user) for value in self.values for user, _ in value.uses())
        perms = {inverse(perm) for perm in incoming if perm} | {perm for perm in outgoing if perm}
        return {perm for perm in perms if len(perm) == RANK}

    def _change(self, perm: Perm) -> Cost:
        removed: list[int] = []
        added: list[int] = []
        for value in self._inputs():
            source, needed = origin(value, perm, self.graph)
            if transposes.is_stored(source):
                continue
            if source is not value and not self._outside_uses(value) and not value.is_graph_output():
                removed.append(moved_bytes(source, compose(needed, inverse(perm))))
            if transposes.existing_transpose(source, needed, self.graph) is None:
                added.append(moved_bytes(source, needed))
        for value in self.values:
            views = {
                perm_of(user) if user.graph is self.graph else None for user, _ in self._outside_uses(value)
            }
            views |= {None} if value.is_graph_output() else set()
            removed += [moved_bytes(value, view) for view in views if view]
            stand_in = ir.Value(type=value.type, shape=transposes.permuted_shape(value.shape, perm))
            added += [
                moved_bytes(stand_in, compose(inverse(perm), view or tuple(range(RANK)))) for view in views
            ]
        return sum(map(bool, added)) - sum(map(bool, removed)), sum(added) - sum(removed)

    def _transpose(self, perm: Perm) -> None:
        # Outputs first: from then on, every entry still holds the old layout, even one fed by this region.
        for value in self.values:
            self._transpose_result(value, perm)
        for node, slot in self.entries:
            entry = node.inputs[slot]
            assert entry is not None
            node.replace_input_with(slot, transposes.transposed(entry, perm, self.graph))
            transposes.remove_if_unused(entry.producer())
        for rule in self.members.values():
            rule.rewrite(perm)

    def _transpose_result(self, value: ir.Value, perm: Perm) -> None:
        uses, old_shape = self._outside_uses(value), value.shape
        value.shape = transposes.permuted_shape(old_shape, perm)
        if not uses and not value.is_graph_output():
            return
        restored = transposes.append(self.graph, "Transpose", [value], value, perm=inverse(perm))
        restored.shape = old_shape
        for user, slot in uses:
            user.replace_input_with(slot, restored)
        transposes.replace_output(value, restored, self.graph)
        for user, _ in uses:
            if user.graph is self.graph:
                transposes.simplify(user)
