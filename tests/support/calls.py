"""Call descriptions of one call, and runs of what they convert to."""

import numpy as np

import halfpixel


def one_call(framework, op, inputs, top=(), operands=("image",), **parameters):
    """`inputs` maps each name to an array, or to a dtype and a shape."""
    declared = [
        {"name": name, "dtype": np.dtype(dtype).name, "shape": list(shape)}
        for name, each in inputs.items()
        for dtype, shape in [(each.dtype, each.shape) if isinstance(each, np.ndarray) else each]
    ]
    call = {"op": op, "inputs": list(operands), "output": "result", **parameters}
    return {"framework": framework, **dict(top), "inputs": declared, "calls": [call], "outputs": ["result"]}


def runner(description, *, exact=False, native=False, optimize=True):
    """A function from the inputs, in order, to the first output."""
    model = halfpixel.convert(description, exact=exact).model
    session = halfpixel.session(model, native=native, optimize=optimize, threads=1)
    return lambda *arrays: session.run(list(arrays))[0]


def run_call(framework, op, image, top=(), **parameters):
    return runner(one_call(framework, op, {"image": image}, top, **parameters))(image)
