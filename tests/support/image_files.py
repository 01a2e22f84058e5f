"""Small image files of every kind that the decoders take, made from a seed."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

from tests.support.frameworks import cv2

PNG_DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
_PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}
# Each interlace pass: first row, first column, row step, column step.
_ADAM7 = ((0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1))


def picture(height, width, channels=3, seed=0):
    """Noise on coloured ramps, so that neither filters nor subsampling are trivial."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    ramps = y[..., None] * rng.uniform(-9, 9, channels) + x[..., None] * rng.uniform(-9, 9, channels)
    return ((ramps + rng.normal(0, 12, ramps.shape)) % 256).astype(np.uint8)


def saved(image, kind, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, kind, **options)
    return file.getvalue()


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(height, width, stream, color_type=2, depth=8, interlaced=False, before=b"", after=b"", split=1 << 16):
    """A PNG around a zlib stream, with extra chunks before and after the image data."""
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, interlaced))
    data = b"".join(chunk(b"IDAT", stream[at : at + split]) for at in range(0, len(stream), split))
    return b"\x89PNG\r\n\x1a\n" + header + before + data + after + chunk(b"IEND")


def filtered_rows(height, width, color_type=2, depth=8, interlaced=False, seed=0, levels=256):
    """Random rows under random filters, which is as valid as any."""
    rng = np.random.default_rng(seed)
    parts = []
    for top, left, down, across in _ADAM7 if interlaced else ((0, 0, 1, 1),):
        rows, columns = len(range(top, height, down)), len(range(left, width, across))
        if columns:
            size = (columns * _PNG_CHANNELS[color_type] * depth + 7) // 8
            data = rng.integers(0, levels, (rows, 1 + size), np.uint8)
            data[:, 0] = rng.integers(0, 5, rows)
            parts.append(data.tobytes())
    return b"".join(parts)


def pngs():
    rng = np.random.default_rng(0)
    gamma = chunk(b"gAMA", struct.pack(">I", 45455))
    files = {}
    for color_type, depths in PNG_DEPTHS.items():
        for depth in depths:
            palette = chunk(b"PLTE", rng.bytes(3 << depth)) if color_type == 3 else b""
            extras = {"plain": palette, "gamma": gamma + palette, "srgb": chunk(b"sRGB", b"\0") + palette}
            if color_type == 3:
                extras["alphas"] = palette + chunk(b"tRNS", rng.bytes((1 << depth) - 1))
                extras["short-palette"] = chunk(b"PLTE", rng.bytes(3))
            elif color_type < 4:
                extras["key"] = chunk(b"tRNS", bytes(2 * _PNG_CHANNELS[color_type]))
            for name, extra in extras.items():
                for interlaced in (False, True) if name in ("plain", "key", "alphas") else (False,):
                    shape = (int(rng.integers(1, 20)), int(rng.integers(1, 20)))
                    rows = filtered_rows(
                        *shape, color_type, depth, interlaced, levels=2 if name == "key" else 256
                    )
                    key = f"png-type{color_type}-depth{depth}-{name}" + "-interlaced" * interlaced
                    files[key] = png(*shape, zlib.compress(rows), color_type, depth, interlaced, extra)
    frames = [Image.fromarray(picture(9, 7, seed=seed)) for seed in range(2)]
    files["png-animated"] = saved(frames[0], "PNG", save_all=True, append_images=frames[1:])
    files["png-pillow"] = saved(picture(31, 45), "PNG")
    return files


def jpegs():
    """Needs OpenCV, since Pillow writes only some of the subsamplings."""
    files = {}
    for index, sampling in enumerate(("444", "422", "420", "440", "411")):
        factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
        for progressive in (0, 1):
            options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor, cv2.IMWRITE_JPEG_PROGRESSIVE, progressive]
            options += [
                cv2.IMWRITE_JPEG_QUALITY,
                60 + 10 * index,
                cv2.IMWRITE_JPEG_RST_INTERVAL,
                index % 2 * 3,
            ]
            data = cv2.imencode(".jpg", picture(37 + index, 51 - 3 * index, seed=index), options)[1]
            files[f"jpeg-{sampling}" + "-progressive" * progressive] = data.tobytes()
    return files | pillow_jpegs()


def pillow_jpegs():
    gray = picture(33, 41)[..., 0]
    cmyk = saved(Image.frombytes("CMYK", (35, 29), picture(29, 35, 4).tobytes()), "JPEG")
    adobe = cmyk.index(b"Adobe")
    rotated = Image.Exif()
    rotated[0x0112] = 6
    return {
        "jpeg-gray": saved(gray, "JPEG"),
        "jpeg-gray-progressive": saved(gray, "JPEG", progressive=True),
        "jpeg-cmyk": cmyk,
        "jpeg-cmyk-unmarked": cmyk.replace(b"Adobe", b"other"),
        "jpeg-ycck": cmyk[: adobe + 11] + b"\2" + cmyk[adobe + 12 :],
        "jpeg-one-pixel": saved(picture(1, 1), "JPEG"),
        "jpeg-exif": saved(picture(17, 30), "JPEG", exif=rotated),
    }


def gif_frame(height, width, top=0, left=0, transparent=None, interlaced=False, palette=b"", seed=0):
    """A frame of 16 colours. Clearing the table after every few literals keeps all codes at 5 bits."""
    indices = np.random.default_rng(seed).integers(0, 16, height * width).tolist()
    codes = [code for at in range(0, len(indices), 8) for code in (16, *indices[at : at + 8])] + [17]
    data = sum(code << 5 * at for at, code in enumerate(codes)).to_bytes((5 * len(codes) + 7) // 8, "little")
    blocks = b"".join(
        bytes([len(data[at : at + 255])]) + data[at : at + 255] for at in range(0, len(data), 255)
    )
    control = b"" if transparent is None else b"!\xf9\x04\x09\0\0" + bytes([transparent, 0])
    flags = 0x40 * interlaced | (0x83 if palette else 0)
    return (
        control
        + b","
        + struct.pack("<4HB", left, top, width, height, flags)
        + palette
        + b"\4"
        + blocks
        + b"\0"
    )


def gif(*frames):
    return (
        b"GIF89a"
        + struct.pack("<HHBBB", 40, 40, 0x83, 0, 0)
        + bytes(range(10, 250, 5))
        + b"".join(frames)
        + b";"
    )


def gifs():
    frames = [Image.fromarray(picture(21, 17, seed=seed)) for seed in range(3)]
    return {
        "gif-still": saved(picture(23, 19), "GIF"),
        "gif-full-table": saved(picture(90, 80), "GIF", interlace=False),
        "gif-flat": saved(np.zeros((40, 50), np.uint8), "GIF"),
        "gif-animated": saved(frames[0], "GIF", save_all=True, append_images=frames[1:], disposal=2, loop=0),
        "gif-interlaced": gif(gif_frame(13, 5, interlaced=True), gif_frame(3, 4, interlaced=True)),
        "gif-offset": gif(gif_frame(9, 9, top=2, left=3, transparent=4)),
        "gif-layers": gif(
            gif_frame(5, 11, transparent=1),
            gif_frame(12, 4, top=3, left=9, transparent=2, palette=bytes(range(48)), seed=1),
            gif_frame(2, 2, top=30, left=30),
        ),
    }


def bmps():
    color = picture(11, 13)
    upright = saved(color, "BMP")
    return {
        "bmp-24": upright,
        "bmp-top-down": upright[:22] + struct.pack("<i", -11) + upright[26:],
        "bmp-32": saved(picture(6, 5, 4), "BMP"),
        "bmp-gray": saved(color[..., 0], "BMP"),
        "bmp-palette": saved(Image.fromarray(color).quantize(20), "BMP"),
        "bmp-1": saved(Image.fromarray(color).convert("1"), "BMP"),
    }


def every_file():
    return pngs() | jpegs() | gifs() | bmps()


def mutated(file, rng):
    """A few changed, dropped or added bytes. Most PNGs get valid checksums, so that the damage is read."""
    data = bytearray(file)
    for _ in range(rng.integers(1, 4)):
        at, kind = int(rng.integers(max(len(data), 1))), rng.random()
        if kind < 0.6:
            data[at : at + 1] = rng.bytes(1)
        elif kind < 0.75:
            del data[at : at + int(rng.integers(1, 9))]
        elif kind < 0.9:
            data[at:at] = rng.bytes(int(rng.integers(1, 5)))
        else:
            del data[at:]
    at = 8 if data.startswith(b"\x89PNG") and rng.random() < 0.8 else len(data)
    while (end := at + 12 + int.from_bytes(data[at : at + 4])) <= len(data):
        data[at:end] = chunk(bytes(data[at + 4 : at + 8]), bytes(data[at + 8 : end - 4]))
        at = end
    return bytes(data)
