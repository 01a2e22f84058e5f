"""A recording alone as the source of a verification: its inputs and outputs are taken for the model's."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from halfpixel._files import read_bytes
from halfpixel._formats.options import Options
from halfpixel._formats.source import OnlyVerified, Source
from halfpixel._limits import MAX_DESCRIPTION_BYTES
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import Arrays, Runner, SourceInfo
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import InvalidInputError

_VARIANT = "the recorded outputs"


class RecordingFormat(OnlyVerified):
    name, suffixes = "recording", (".npz",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        if isinstance(given, Path) and head and given.suffix.lower() == ".json":
            # Whatever is wrong with the file, the reader of call descriptions will say.
            with suppress(ValueError, RecursionError):
                has_cases = b'"cases"' in read_bytes(given, MAX_DESCRIPTION_BYTES)
                content = json.loads(read_bytes(given)) if has_cases else None
                return (
                    self.source(given)
                    if isinstance(content, dict) and {"cases", "calls"} & set(content) == {"cases"}
                    else None
                )
        return super().sniff(given, head)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        return _RecordingRunner(source, options)


class _RecordingRunner(Runner):
    def __init__(self, source: Source, options: Options) -> None:
        self._source, self._inputs = source, tuple(source.borrowed_inputs(options))

    def describe(self) -> SourceInfo:
        assert self._source.converted is not None
        outputs, variants = self._source.converted.outputs, (_VARIANT,)
        lineages = tuple(Lineage.of_network(each.dtype, has_steps=True) for each in outputs)
        names, roles = tuple(each.name for each in outputs), (None,) * len(self._inputs)
        return SourceInfo(self._inputs, roles, names, lineages, variants, variants, takes_recordings=True)

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        raise InvalidInputError(
            f"{self._source} is not a recording of this model: it holds none of its outputs (see "
            "docs/verify.md)."
        )

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        return []

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        raise NotImplementedError
