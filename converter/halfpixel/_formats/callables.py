"""Any Python function of arrays as the source of a verification."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from halfpixel._formats.options import Options
from halfpixel._formats.pytorch import live
from halfpixel._formats.source import OnlyVerified, Source
from halfpixel._runtime.flow import Lineage
from halfpixel._runtime.runner import Arrays, InnerTensors, Runner, SourceInfo
from halfpixel._runtime.tensors import ValueInfo
from halfpixel._sampling.ops import LocatedOp
from halfpixel.errors import RunError


class CallableFormat(OnlyVerified):
    name = "Python callable"

    def sniff(self, given: object, head: bytes) -> Source | None:
        return self.source(given) if callable(given) and not isinstance(given, type) else None

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        assert callable(source.content)
        return CallableRunner(source.content, "the function", source.borrowed_inputs(options))


class CallableRunner(Runner):
    """The function takes NumPy arrays, or else PyTorch's tensors. Whatever it runs in PyTorch is watched."""

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        inputs: Sequence[ValueInfo],
        takes_tensors: bool = False,
    ) -> None:
        self._function, self._takes_tensors = function, takes_tensors
        roles = (None,) * len(inputs)
        self._info = SourceInfo(tuple(inputs), roles, (), (), (name,), (name,), learns_outputs=True)

    def describe(self) -> SourceInfo:
        return self._info

    def run(self, feed: Arrays, variant: str) -> list[np.ndarray]:
        results = self._results(feed)
        arrays = [live.as_array(x) if hasattr(x, "detach") else np.asarray(x) for x in results.values()]
        if not arrays or any(array.dtype == np.object_ for array in arrays):
            raise RunError(f"{variant} must return arrays: one, or a tuple, list or dict of them")
        if not self._info.output_names:
            lineages = tuple(Lineage.of_network(array.dtype, has_steps=True) for array in arrays)
            self._info = replace(self._info, output_names=tuple(results), lineages=lineages)
        if len(arrays) != len(self._info.output_names):
            raise RunError(f"{variant} returns another number of arrays for another input")
        return arrays

    def trace(self, feed: Arrays, variant: str) -> list[LocatedOp]:
        if "torch" not in sys.modules:
            return []
        with live.watching(watcher := live.ImageOpWatcher()):
            self._results(feed)
        return watcher.calls

    def run_op(self, call: LocatedOp, variant: str) -> np.ndarray:
        return live.run_op(call)

    def tap(self, feed: Arrays, variant: str) -> InnerTensors | None:
        if not self._takes_tensors:
            return None
        tensors = self._operands(feed)
        with live.watching(watcher := live.TensorWatcher(tensors)):
            outputs = list(self._called(tensors).values())
        return watcher.inner(outputs) if all(hasattr(each, "detach") for each in outputs) else None

    def _results(self, feed: Arrays) -> dict[str, Any]:
        try:
            return self._called(self._operands(feed))
        except RunError as error:
            if self._takes_tensors or self._info.output_names or "torch" not in sys.modules:
                raise
            self._takes_tensors = True
            try:
                return self._called(self._operands(feed))
            except RunError:
                self._takes_tensors = False
                raise error from None

    def _operands(self, feed: Arrays) -> list[Any]:
        """Copies, since it may write into them."""
        copies = [np.array(array) for array in feed]
        if self._takes_tensors:
            return [sys.modules["torch"].from_numpy(x) if x.dtype.kind in "fiub" else x for x in copies]
        pairs = zip(self._info.inputs, copies, strict=True)
        return [x.tobytes() if info.encoded_image and x.dtype == np.uint8 else x for info, x in pairs]

    def _called(self, operands: Sequence[Any]) -> dict[str, Any]:
        try:
            with sys.modules["torch"].no_grad() if "torch" in sys.modules else nullcontext():
                return named_results(self._function(*operands))
        except Exception as error:
            cause = " ".join(str(error).partition("\n\n")[0].split())
            raise RunError(f"{self._info.variants[0]} failed with {type(error).__name__}: {cause}") from error


def named_results(result: Any, name: str = "") -> dict[str, Any]:
    """What a function returned, flattened, under its keys or its places. None is left out."""
    if is_dataclass(result) and not isinstance(result, Mapping):
        result = {field.name: getattr(result, field.name) for field in fields(result)}
    if isinstance(result, Mapping):
        parts = {f"{name}.{key}".removeprefix("."): value for key, value in result.items()}
    elif isinstance(result, list | tuple):
        parts = {f"{name or 'output'}_{index}": value for index, value in enumerate(result)}
    else:
        return {} if result is None else {name or "output": result}
    return {key: leaf for stem, value in parts.items() for key, leaf in named_results(value, stem).items()}
