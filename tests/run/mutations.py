"""Seeded damage to archives of models, and to the images and arrays that users give as inputs.

python -m tests.run.mutations SECONDS [FIRST_SEED] tries new seeds, and prints each fault.
"""

import io
import random
import sys
import tarfile
import warnings
import zipfile
from functools import cache

import numpy as np
from PIL import Image

import halfpixel
from halfpixel._identify.pixel_files import exif_orientation, read_pixels
from halfpixel._runtime.input_files.assigning import read_feeds
from halfpixel._runtime.tensors import ValueInfo
from tests.support import image_files, loader_files
from tests.support.fuzzing import fuzz, succeeds, with_bytes_changed
from tests.support.pipelines import network, pixels, quantized_tflite

_MODELS = {"a.tflite": quantized_tflite(0.5, 0), "b/c.onnx": network().SerializeToString()}
_NAMES = [
    *("a.tflite", "a.tflite/d.onnx", "b", "b/", "b/saved_model.pb", "e.task", "e.task/f.task", ".inner/g"),
    *("../h.onnx", "", ".", "i\\j.onnx", "k\n.onnx", "l" * 300, "m/" * 40 + "n.onnx", "o.weights.h5"),
]
_ZIP_METHODS = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA]
_TAR_TYPES = [tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE, tarfile.GNUTYPE_SPARSE]
_PAX_HEADERS = {"size": "9" * 12, "mtime": "1e300", "GNU.sparse.size": "9" * 12, "GNU.sparse.map": "9999,1"}
_INPUTS = [
    ValueInfo("x", np.dtype(dtype), shape)
    for dtype in ("float32", "uint8", "int64")
    for shape in ((1, 3, 6, 5), (None, None, None, 1), (None, None, 3))
]
_DESCRS = ["<f4", "|u1", ">i8", "<c8", "|O", "<U3", "|V0", "<M8[s]", "<f2", "|b1", [("a", "<f4")], "", 7]
_DIMS = [0, 1, 1, 3, 3, 5, 6, -1, 10**5, 10**9, 2**63, 10**30, True]


def _zipped(files, rng):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", rng.choice(_ZIP_METHODS)) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, archive.compression)
    return content.getvalue()


def _tarred(files, rng):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=rng.choice(["w", "w:gz", "w:bz2", "w:xz"])) as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(name)
            if rng.random() < 0.2:
                entry.type, entry.linkname, data = rng.choice(_TAR_TYPES), rng.choice(_NAMES), b""
            if rng.random() < 0.1:
                entry.pax_headers = dict(rng.sample(list(_PAX_HEADERS.items()), 2))
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return content.getvalue()


def _archive(rng):
    files = dict([rng.choice(list(_MODELS.items()))])
    for name in rng.sample(_NAMES, rng.randrange(3)):
        files[name] = _archive(rng) if name.endswith(".task") else rng.choice([b"", *_MODELS.values()])
    return rng.choice([_zipped, _tarred])(files, rng)


def _array(rng):
    """A .npy file, whose header may state another type or shape than it holds."""
    header = {"descr": rng.choice(_DESCRS[:3] * 4 + _DESCRS), "fortran_order": rng.random() < 0.2}
    shape = rng.choice([(1, 3, 6, 5), (6, 5, 3), tuple(rng.choices(_DIMS, k=rng.randrange(5)))])
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {**header, "shape": shape})
    return content.getvalue() + rng.choice([bytes, rng.randbytes])(8 * 90)


def _arrays(rng):
    names = rng.sample(["x.npy", "input.npy", "y.npy", "x", "notes.txt"], rng.randrange(3))
    return _zipped({name: _sometimes_damaged(_array(rng), rng) for name in names}, rng)


@cache
def _images():
    picture = Image.fromarray(pixels(6, 5))
    kinds = [("RGB", kind) for kind in ("TIFF", "PPM", "TGA", "PCX", "ICO", "SGI", "DDS", "JPEG2000")]
    kinds += [(mode, "TIFF") for mode in ("F", "I", "CMYK", "1", "LAB", "PA")]
    files = []
    for mode, kind in kinds:
        picture.convert(mode).save(content := io.BytesIO(), kind, sizes=[(5, 6)])
        files.append(content.getvalue())
    others = image_files.pngs, image_files.pillow_jpegs, image_files.gifs, loader_files.every_file
    return [files, *(list(make().values()) for make in others)]


def _image(rng):
    return rng.choice(rng.choice(_images()))


def _sometimes_damaged(data, rng):
    return with_bytes_changed(data, rng) if rng.random() < 0.6 else data


def converts(seed, folder):
    """Whether the file is read."""
    rng = random.Random(seed)
    make, name = rng.choice([(_archive, "m.task"), (_array, "x.npy"), (_arrays, "x.npz"), (_image, "x.png")])
    path = folder / name
    path.write_bytes(_sometimes_damaged(make(rng), rng))

    def read():
        # Pillow warns of the damage that it reads past.
        warnings.filterwarnings("ignore", module="PIL")
        if make is _archive:
            halfpixel.convert(rng.choice([path] * 3 + [path / "a.tflite", path / "c"]))
        elif rng.random() < 0.3:
            read_pixels(path, "input")
            exif_orientation(path)
        else:
            list(read_feeds([rng.choice(_INPUTS)], [path], None).runs())

    return succeeds(read)


if __name__ == "__main__":
    sys.exit(fuzz(converts, *sys.argv[1:]))
