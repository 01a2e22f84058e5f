"""The kinds of PyTorch source. Importing this does not import PyTorch."""

from pathlib import Path

import onnx_ir as ir

from halfpixel._formats.options import Options
from halfpixel._formats.pipelines.transforms import is_transform
from halfpixel._formats.source import Format, Listing, Source
from halfpixel._report import Report
from halfpixel._runtime.runner import Runner
from halfpixel.errors import UnsupportedError

_PICKLES = (".pt", ".pth", ".ckpt", ".ptl")


class PyTorchFormat(Format):
    name, suffixes = "PyTorch model", (".pt2",)

    def sniff(self, given: object, head: bytes) -> Source | None:
        if isinstance(given, Path) and head and given.suffix.lower() in _PICKLES:
            raise UnsupportedError(
                f"{str(given)!r} is a PyTorch pickle, and loading one runs its code. Build the model "
                "yourself, and export it in two lines: `program = torch.export.export(model.eval(), "
                "(example_input,))` and "
                '`torch.export.save(program, "model.pt2")`. Then convert model.pt2.'
            )
        classes = {f"{kind.__module__}.{kind.__name__}" for kind in type(given).__mro__}
        is_program = "torch.export.exported_program.ExportedProgram" in classes
        is_network = "torch.nn.modules.module.Module" in classes and not _is_pipeline(given)
        return self.source(given) if is_program or is_network else super().sniff(given, head)

    def to_onnx(self, source: Source, options: Options, exact: bool) -> tuple[ir.Model, Report]:
        from halfpixel._formats.pytorch.exporting import export
        from halfpixel._formats.pytorch.programs import program_of

        source.check(options)
        return export(program_of(source, options), exact, options.target)

    def list_ops(self, source: Source, options: Options, use_framework: bool = True) -> Listing:
        _, report = self.to_onnx(source, options, False)
        return Listing(tuple(op.located for op in report.ops), report.notes)

    def runner(self, source: Source, options: Options, exact: bool) -> Runner:
        from halfpixel._formats.pytorch.runner import pytorch_runner

        source.check(options)
        return pytorch_runner(source, options)


def _is_pipeline(module: object) -> bool:
    """A transform, or a Sequential of nothing else."""
    if not is_transform(module) or type(module).__name__ != "Sequential":
        return is_transform(module)
    return all(map(_is_pipeline, module))  # type: ignore[call-overload]
