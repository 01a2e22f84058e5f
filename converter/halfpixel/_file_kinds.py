"""Files that are taken for a model or an image by mistake: what each is, and what to do."""

import re
from pathlib import Path

from halfpixel.errors import InvalidModelError

HEAD_BYTES = 256
# What a failed download leaves under the real file's name.
_STAND_INS = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file that it stands for. Run `git lfs pull` in "
    "its repository, or download the file itself",
    rb"(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*)*<(!doctype html|html|head)": "an HTML page, which a "
    "download saved in place of the file. Download it again, by its raw or direct link",
}
_PHOTOGRAPH = "Save it as a JPEG or a PNG, as with `heif-convert photo.heic photo.jpg`"
_OTHER_CONTENTS = {
    rb".{4}ftyp(hei|hev|mif1|msf1)": f"a HEIC photograph, which halfpixel does not decode. {_PHOTOGRAPH}",
    rb"\x1f\x8b": "compressed by gzip, or a damaged archive. Unpack it first",
    rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF.{4}WEBP": "an image, not a model. Give the model first",
}
_REBUILD = "Build the model in the code that trained it, load the weights, and"
_OTHER_NAMES = {
    r"(.*\.(index|meta|data-\d+-of-\d+)|checkpoint)": "part of a TensorFlow checkpoint, which holds weights "
    f"but no graph to serve. {_REBUILD} save a SavedModel",
    r"pytorch_model.*\.bin|.*\.(safetensors|npz|npy|weights|caffemodel|msgpack)": "a file of weights "
    f"without a graph. {_REBUILD} pass the model to halfpixel.convert",
    r".*\.pbtxt": "a graph or a label map in text form. Give the frozen .pb file or the SavedModel",
}


def refuse_stand_in(path: Path, head: bytes) -> None:
    if kind := _matching(_STAND_INS, head):
        raise InvalidModelError(f"{str(path)!r} is {kind}.")


def other_kind(path: Path, head: bytes) -> str | None:
    """What a file that no reader takes is, with the remedy."""
    by_name = (kind for name, kind in _OTHER_NAMES.items() if re.fullmatch(name, path.name, re.IGNORECASE))
    return _matching(_STAND_INS | _OTHER_CONTENTS, head) or next(by_name, None)


def _matching(kinds: dict[bytes, str], head: bytes) -> str | None:
    return next(
        (kind for start, kind in kinds.items() if re.match(start, head, re.IGNORECASE | re.DOTALL)), None
    )
