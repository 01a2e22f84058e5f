"""Decides, for each image op of an ONNX model, what was meant and whether onnxruntime gives that."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import onnx_ir as ir

from halfpixel._dialects.onnx import DTYPES, Reading
from halfpixel._dialects.onnx.nodes import ResizeNode
from halfpixel._formats.onnx.float_sizes import Float32Size, float32_sizes, size_arithmetic
from halfpixel._formats.onnx.hazards import failure_of
from halfpixel._formats.onnx.intents import pytorch, tensorflow
from halfpixel._formats.onnx.intents.intent import Intent, OpIntent, Readings
from halfpixel._formats.onnx.intents.resizing import own_intent
from halfpixel._formats.onnx.scales import FX_NODE, fx_call
from halfpixel._formats.onnx.sites import Site, visit_sites
from halfpixel._formats.options import LIKES
from halfpixel._graph.image.record import read_record
from halfpixel._graph.layout.transposes import perm_of
from halfpixel._graph.values import shape_of
from halfpixel._report import AMBIGUOUS, REPAIR, Hazard, keywords_text
from halfpixel._sampling.ops import LocatedOp
from halfpixel._sampling.spec import Family
from halfpixel._shapes import shapes_agree
from halfpixel._spelling import first_few

AS_IT_RUNS = "onnxruntime"
# Tools that rewrite a model often put their own name as its producer, and keep the graph's.
_PRODUCERS = {"pytorch": "pytorch", "torch": "pytorch", "tf2onnx": "tensorflow", "keras2onnx": "tensorflow"}
_GRAPHS = dict.fromkeys(("main_graph", "torch_jit", "torch-jit-export"), "pytorch") | {
    "tf2onnx": "tensorflow"
}
_FOLDED_LENGTH = (
    "The repair changes a fixed length, and the exporter may have folded the old one into later constants. "
    "Verify the result against its module, or convert the module itself."
)


@dataclass(frozen=True)
class Assessment:
    site: Site
    # None where nothing can be written in the node's place.
    intent: Intent | None
    meant: LocatedOp
    fault: str | None = None
    # Names the possible readings, or says that there is none.
    doubt: str | None = None
    sizes: Sequence[Float32Size] = ()
    # Whether halfpixel wrote the node.
    is_ours: bool = False

    @property
    def changes_lengths(self) -> bool:
        """Fixed ones."""
        return bool(self.fault) and not shapes_agree(self.meant.output_shape, self.site.located.output_shape)

    @property
    def summary(self) -> str | None:
        """All that `convert` would repair."""
        faults = (self.fault, *(size.fault for size in self.sizes[:1]))
        return "; and ".join(filter(None, faults)) or None

    @property
    def warnings(self) -> list[Hazard]:
        op = self.meant.op
        meant = f"`halfpixel convert` would make it {op.framework} {op.op_type}({keywords_text(op.settings)})"
        messages = {
            REPAIR: self.summary and f"{meant}: {self.summary}.",
            AMBIGUOUS: self.doubt,
        }
        return [Hazard(kind, message) for kind, message in messages.items() if message]


def choose_like(model: ir.Model, given: str | None) -> tuple[str, str]:
    """Whose pixels were meant, and a sentence that says so."""
    if given == AS_IT_RUNS or (not given and model.producer_name == "halfpixel"):
        return AS_IT_RUNS, "Its image ops are taken as onnxruntime computes them."
    if given:
        return given, f"Its image ops are taken to mean the pixels of {LIKES[given]}, as asked."
    producer = str(model.producer_name or "")
    like, evidence = _PRODUCERS.get(producer.lower()), f"its producer is {producer!r}"
    if like is None and any(FX_NODE in node.metadata_props for node in model.graph):
        like, evidence = "pytorch", "its nodes have PyTorch's metadata"
    elif like is None:
        like, evidence = _GRAPHS.get(str(model.graph.name)), f"its graph is named {model.graph.name!r}"
    if like is None:
        return AS_IT_RUNS, (
            f"Its producer, {producer!r}, does not say which framework it came from, so its image ops are "
            "taken as onnxruntime computes them. --like pytorch or --like tensorflow says whose pixels were "
            "meant."
        )
    return (
        like,
        f"Its image ops are taken to mean the pixels of {LIKES[like]}, since {evidence}. --like sets "
        "another.",
    )


def unjudged_gathers(model: ir.Model) -> list[str]:
    """A note, if PyTorch's exporter has written a resize as gathers, which no longer say what they were."""

    def is_resize(node: ir.Node) -> bool:
        target = (fx_call(node) or ("",))[0]
        # A pool gathers a window for each output, which makes six axes.
        is_pool = any(len(perm_of(reader) or ()) == 6 for reader in node.successors())
        return target.endswith("._unsafe_index.Tensor") or (target.endswith(".index.Tensor") and is_pool)

    names = [node.name for node in model.graph.all_nodes() if node.op_type == "GatherND" and is_resize(node)]
    return [
        f"PyTorch's exporter wrote nearest-exact, linear or area resizing as gathers ({first_few(names)}), "
        "which cannot be judged or repaired. With dynamic sizes they are often wrong. Verify the model "
        "against its module, or convert the module itself."
    ] * bool(names)


def assess(model: ir.Model, like: str) -> list[Assessment]:
    """Each op is judged at the sizes that it has once those before it are repaired."""
    assessments: list[Assessment] = []
    ours = {at.name for at in read_record(model.metadata_props)}
    _doubt_stated_sizes(model)

    def judge(site: Site) -> None:
        is_ours = site.located.name.rpartition("/")[0] in ours
        assessments.append(
            assessment := replace(_judged(site, AS_IT_RUNS if is_ours else like), is_ours=is_ours)
        )
        if assessment.fault and assessment.meant.output_shape is not None:
            result = site.node.outputs[0]
            if assessment.meant.output_shape != site.located.output_shape:
                result.shape = ir.Shape(assessment.meant.output_shape)
            if assessment.meant.output_dtype != site.located.output_dtype:
                result.type = ir.TensorType(ir.DataType.FLOAT)

    visit_sites(model, judge)
    return assessments


def _judged(site: Site, like: str) -> Assessment:
    if site.located.op.spec is None:
        return Assessment(
            site, None, site.located, None, pytorch.volume_doubt(site) if like == "pytorch" else None
        )
    found = _READERS[like](site)
    unread = f"It is not held against {LIKES[like]}: the file shows no call of which this node is the export."
    doubt = found.doubt or (None if found.intents or like == AS_IT_RUNS else unread)
    if not (intents := found.intents or _own_readings(site, Reading.ONNXRUNTIME).intents):
        return Assessment(site, None, site.located, None, doubt)
    # A node that is right in any reading stays as it is.
    faults = [(intent, intent.fault(site)) for intent in intents]
    intent, fault = next((pair for pair in faults if pair[1] is None), faults[0])
    is_resize = isinstance(site.located.handle, ResizeNode)
    sizes = float32_sizes(size_arithmetic(site.operands[1]) if is_resize and like == "pytorch" else ())
    fault = fault or (failure_of(site.located, site.node) if is_resize else None)
    assessment = Assessment(site, intent, intent.located(site), fault, doubt, [x for x in sizes if x.fault])
    is_folded = like == "pytorch" and not fx_call(site.node) and site.node.successors()
    if is_folded and assessment.changes_lengths:
        return replace(assessment, doubt=" ".join(filter(None, (doubt, _FOLDED_LENGTH))))
    return assessment


def _own_readings(site: Site, reading: Reading) -> Readings:
    at = site.located
    if isinstance(at.handle, ResizeNode):
        # onnxruntime's antialiasing of int8 is no rule to follow.
        is_followed = at.input_dtype in DTYPES and not (
            at.input_dtype == "int8" and at.op.settings.get("antialias")
        )
        intent = own_intent(site, reading) if is_followed else None
        return Readings([intent] if intent else [])
    return Readings([OpIntent(at.op)] if at.family in (Family.WARP, Family.REGIONS) else [])  # type: ignore[arg-type]


def _doubt_stated_sizes(model: ir.Model) -> None:
    """A model whose input was made dynamic after its export still states the inner sizes of that export."""
    inputs = (value for value in model.graph.inputs if not value.is_initializer())
    if all(None not in (shape_of(value) or (0, None))[1:] for value in inputs):
        return
    for node in model.graph.all_nodes():
        # What an earlier repair wrote states what only it can know.
        for value in () if node.domain or node.op_type == "If" else node.outputs:
            if value.shape is not None and len(value.shape) > 2:
                value.shape = ir.Shape([None if isinstance(dim, int) else dim for dim in value.shape])


_READERS: dict[str, Callable[[Site], Readings]] = {
    "pytorch": pytorch.readings,
    "tensorflow": tensorflow.readings,
    "onnx": lambda site: _own_readings(site, Reading.SPECIFICATION),
    AS_IT_RUNS: lambda site: _own_readings(site, Reading.ONNXRUNTIME),
}
