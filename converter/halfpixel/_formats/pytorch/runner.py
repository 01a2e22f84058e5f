"""A module or an exported program, run in PyTorch as the source of a verification."""

from dataclasses import replace
from typing import Any

import numpy as np

from halfpixel._formats.callables import CallableRunner
from halfpixel._formats.options import Options
from halfpixel._formats.pytorch import programs
from halfpixel._formats.pytorch.branches import Branches
from halfpixel._formats.pytorch.environment import failing_as, require
from halfpixel._formats.pytorch.live import pytorch_name
from halfpixel._formats.source import Source
from halfpixel._graph.nchw import NOTHING_TURNED
from halfpixel._runtime.runner import Runner
from halfpixel._runtime.tensors import ValueInfo, as_channels_last
from halfpixel._shapes import as_shape
from halfpixel.errors import RunError


def pytorch_runner(source: Source, options: Options) -> Runner:
    given = programs.loaded(source)
    if isinstance(given, require().export.ExportedProgram):
        return _program_runner(given, options)
    if source.converted and source.converted.inputs:
        converted = replace(source.converted, inputs=list(map(_as_the_module_takes, source.converted.inputs)))
        inputs = replace(source, converted=converted).borrowed_inputs(
            options, programs.parameter_names(given)
        )
    else:
        dtype = _dtype(programs.float_type(given))
        inputs = [
            ValueInfo(name, dtype, shape) for name, shape in programs.named_shapes(given, options).items()
        ]

    def run(*tensors: Any) -> Any:
        named = {info.name: x.to(programs.device_of(given)) for info, x in zip(inputs, tensors, strict=True)}
        arguments, keywords = programs.call_arguments(given, named)
        with programs.evaluating(given):
            return given(*arguments, **keywords)

    return CallableRunner(run, pytorch_name(), inputs, takes_tensors=True)


def _program_runner(program: Any, options: Options) -> Runner:
    values = programs.input_values(program)
    tensors = {name: value for name, value in values.items() if hasattr(value, "shape")}
    shapes = options.input_shapes({name: as_shape(value.shape) for name, value in tensors.items()})
    has_branches = bool(Branches.of(values).checked)
    with failing_as("PyTorch cannot run the program", RunError):
        module = program.module(check_guards=has_branches)
    # The converted model keeps no bounds on its sizes, and the inputs that are made up do not either.
    module.validate_inputs = has_branches

    def run(*given: Any) -> Any:
        flat = values | dict(zip(tensors, given, strict=True))
        arguments, keywords = program.call_spec.in_spec.unflatten(flat.values())
        return module(*arguments, **keywords)

    inputs = [ValueInfo(name, _dtype(value.dtype), shapes[name]) for name, value in tensors.items()]
    return CallableRunner(run, pytorch_name(), inputs, takes_tensors=True)


def _dtype(dtype: Any) -> np.dtype:
    return np.dtype(str(dtype).removeprefix("torch."))


def _as_the_module_takes(info: ValueInfo) -> ValueInfo:
    """In the module's own layout. Where its Core ML conversion takes an image, that is float NCHW."""
    if not (info._coreml and info._coreml.colors and info.shape):
        return replace(
            as_channels_last(info) if info.name in info._as_nchw.inputs else info, _as_nchw=NOTHING_TURNED
        )
    return ValueInfo(info.name, np.dtype(np.float32), (1, info.shape[-1], *info.shape[:-1]))
