"""An ONNX model as a source: converting it is repairing it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import onnx
import onnx_ir as ir

from halfpixel._formats.onnx.inputs import input_traits
from halfpixel._formats.onnx.shapes import as_ir, opened
from halfpixel._formats.options import Options
from halfpixel._formats.source import Format, InputTraits, Listing, Source, check_loads
from halfpixel._graph.storage import check_external_data, read_model, read_whole_model, write_back
from halfpixel._graph.tuning import tune
from halfpixel._report import Hazard, Report
from halfpixel._runtime.runner import Runner
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import InvalidModelError, UnsupportedError


class OnnxFormat(Format):
    name, suffixes, accepted_options = "ONNX model", (".onnx",), ("like",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        # What torch.onnx.export returns holds one, and the bytes of one begin with its IR version.
        given = getattr(given, "model_proto", given)
        is_model = isinstance(given, onnx.ModelProto) or (isinstance(given, bytes) and head[:1] == b"\x08")
        return self.source(given) if is_model else super().sniff(given, head)

    def to_onnx(self, source: Source, options: Options, exact: bool) -> tuple[ir.Model, Report]:
        # Its caller tunes the model, once that is whole.
        proto, report = _repaired(source, options, exact, tunes=False)
        if proto.graph.sparse_initializer:
            raise UnsupportedError(
                f"{source} holds sparse initializers, which halfpixel would lose. Make them dense."
            )
        return as_ir(proto), report

    def to_proto(self, source: Source, options: Options, exact: bool) -> tuple[onnx.ModelProto, Report]:
        return _repaired(source, options, exact, tunes=True)

    def input_traits(self, source: Source, options: Options) -> Iterable[InputTraits]:
        with _reading(source):
            return list(input_traits(_without_data(source, Options()).graph))

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        from halfpixel._formats.onnx.listing import list_ops

        source.check(options)
        with _reading(source):
            return list_ops(_without_data(source, options))

    def judge_ops(
        self, source: Source, options: Options, ops: Sequence[LocatedOp]
    ) -> tuple[Sequence[Sequence[Hazard]], Sequence[str]]:
        from halfpixel._formats.onnx.assessments import assess, choose_like, unjudged_gathers
        from halfpixel._formats.onnx.runtime_faults import runtime_hazards

        with _reading(source):
            model = _without_data(source, options)
            like, sentence = choose_like(model, options.like)
            # The listing has the standard ops in the same order, among those that are ours.
            assessments = iter(assess(model, like) if not all(at.emitted for at in ops) else ())
            judged = (None if at.emitted else next(assessments) for at in ops)
            warnings = [[*each.warnings, *runtime_hazards(each.site)] if each else [] for each in judged]
        is_foreign = model.producer_name != "halfpixel" and not all(at.emitted for at in ops)
        return warnings, [*[sentence] * is_foreign, *unjudged_gathers(model)]

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        from halfpixel._formats.onnx.runner import OnnxRunner

        source.check(options)
        return OnnxRunner(source, options)


def _repaired(
    source: Source, options: Options, exact: bool, *, tunes: bool
) -> tuple[onnx.ModelProto, Report]:
    from halfpixel._formats.onnx.repairing import repair

    source.check(options)
    proto = read_whole_model(source.path or source.content)
    with _reading(source):
        model = opened(source, proto, options, expands_ours=options.target.inline)
        repaired = repair(model, options.like, exact, options.target)
        if repaired.is_changed or options.shapes:
            if tunes:
                tune(model, options.target, exact)
            write_back(model, proto)
        if not proto.graph.sparse_initializer:
            check_loads(model, repaired.report, "the repaired model" if repaired.is_changed else str(source))
    return proto, repaired.report


def _without_data(source: Source, options: Options) -> ir.Model:
    """External weights are read only if they turn out to be sizes."""
    proto = read_model(source.path or source.content)
    if source.path is not None:
        check_external_data(proto, source.path)
    return opened(source, proto, options, expands_ours=True)


@contextmanager
def _reading(source: Source) -> Iterator[None]:
    """onnx and onnx-ir find most damage only as they touch it, and have no one error for it."""
    try:
        yield
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        OSError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise InvalidModelError(f"{source} is damaged: {' '.join(str(error).split())}") from error
