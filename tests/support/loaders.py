"""LoadImage beside the live Pillow and OpenCV."""

import functools
import io
import warnings

import numpy as np
from PIL import Image, ImageOps

import halfpixel
from halfpixel.errors import RunError
from tests.support.frameworks import cv2

FILE = {"name": "file", "dtype": "uint8", "shape": [None]}


def description(framework, *calls, source=FILE, **keys):
    """Each call reads the one before, and its output is named after its place."""
    names = [source["name"], *(f"step{place}" for place in range(len(calls)))]
    steps = [{"inputs": names[at], "output": names[at + 1], **call} for at, call in enumerate(calls)]
    return {"framework": framework, "inputs": [source], "calls": steps, **keys}


def pillow_calls(*steps):
    """A step is "turn" or a mode."""
    return [{"op": "exif_transpose"} if s == "turn" else {"op": "convert", "mode": s} for s in steps]


class _Beside:
    def __init__(self, source):
        self.session = halfpixel.session(halfpixel.convert(source), threads=1)

    def ours(self, file):
        try:
            return self.session.run([file])[0], ""
        except RunError as error:
            return None, str(error)

    def outcome(self, file):
        """One of same, both refuse, we refuse, they refuse and different; and our error, if any."""
        (ours, error), theirs = self.ours(file), self.theirs(file)
        if ours is None:
            return "both refuse" if theirs is None else "we refuse", error
        if theirs is None:
            return "they refuse", ""
        return "same" if np.array_equal(ours, np.atleast_3d(theirs)) else "different", ""


class BesidePillow(_Beside):
    def __init__(self, *steps):
        super().__init__(description("pillow", {"op": "open"}, *pillow_calls(*steps)))
        self.steps = steps

    def theirs(self, file):
        try:
            with warnings.catch_warnings(action="ignore"):
                image = Image.open(io.BytesIO(file))
                for step in self.steps:
                    image = ImageOps.exif_transpose(image) if step == "turn" else image.convert(step)
                image.load()
                pixels = np.asarray(image)
        except Exception:  # damage raises whatever it runs into
            return None
        return pixels if pixels.itemsize == 1 else None


class BesideOpenCv(_Beside):
    def __init__(self, flags):
        super().__init__(description("opencv", {"op": "imdecode", "flags": flags}))
        self.flags = sum(getattr(cv2, f"IMREAD_{name}") for name in flags.split("|"))

    def theirs(self, file):
        try:
            pixels = cv2.imdecode(np.frombuffer(file, np.uint8), self.flags)
        except cv2.error:
            return None
        return pixels if pixels is not None and pixels.itemsize == 1 else None


@functools.cache
def beside(loader):
    """A loader is "pillow" with its steps, or "opencv" with its flags, joined by spaces."""
    library, *words = loader.split()
    return {"pillow": BesidePillow, "opencv": BesideOpenCv}[library](*words)
