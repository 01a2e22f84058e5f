"""Where a model is to run."""

from dataclasses import dataclass

from halfpixel._dialects.onnx.runtimes import ONNXRUNTIME, OTHER_RUNTIMES, Runtime


@dataclass(frozen=True)
class Target:
    # The opset that the nodes will be lowered to, if it is older than the one they are written in.
    opset: int | None = None
    # Standard ops stand in the place of ours.
    inline: bool = False
    runtime: Runtime = ONNXRUNTIME

    @property
    def other_runtimes(self) -> tuple[Runtime, ...]:
        """Those beside onnxruntime in which an image op must be right. An inlined model may go to any."""
        return OTHER_RUNTIMES * self.inline if self.runtime is ONNXRUNTIME else (self.runtime,)


DEFAULT_TARGET = Target()
