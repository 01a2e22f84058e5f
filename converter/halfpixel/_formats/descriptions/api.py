"""halfpixel.describe."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from halfpixel._formats.descriptions.call import Call
from halfpixel._formats.descriptions.description import read_mapping
from halfpixel.errors import InvalidInputError


def describe(
    framework: str,
    inputs: Mapping[str, tuple[npt.DTypeLike, Sequence[int | None]]],
    calls: Sequence[Call],
    outputs: Sequence[str] | None = None,
    **settings: object,
) -> dict[str, Any]:
    """A checked call description, as a plain dict for `convert` or `json.dump`.

    Args:
        framework: Whose calls these are, such as "mpsgraph".
        inputs: Each input's dtype and shape, by name. None leaves a dimension dynamic.
        calls: From the framework's module, such as `halfpixel.mpsgraph.resize("image", "small", ...)`.
        outputs: Tensor names. The default is the last call's output.
        settings: The framework's further top-level keys, such as Arm NN's `version`.
    """
    try:
        declared = [
            {"name": name, "dtype": dtype if isinstance(dtype, str) else np.dtype(dtype).name, "shape": shape}
            for name, (dtype, shape) in inputs.items()
        ]
    except (AttributeError, TypeError, ValueError) as error:
        raise InvalidInputError(
            "inputs must map names to a dtype and a shape, as in {'image': ('float32', [1, None, 8, 3])}."
        ) from error
    whole = {"framework": framework, **settings, "inputs": declared, "calls": calls, "outputs": outputs}
    return read_mapping(whole).to_dict()
