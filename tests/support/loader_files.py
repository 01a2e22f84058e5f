"""Small files of the kinds that only the loaders read, and the EXIF data to put in them."""

import struct
import zlib

import numpy as np
from PIL import Image

from tests.support.image_files import chunk, gif, gif_frame, picture, saved

XMP_SEGMENT = b"http://ns.adobe.com/xap/1.0/\0"
BGRA = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)


def tiff(*entries, order="<", tail=b""):
    """EXIF data. An entry is a tag, a type, a count and four bytes, or an orientation alone."""
    usual = [(274, 3, 1, struct.pack(f"{order}H", e)) if isinstance(e, int) else e for e in entries]
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(usual))
    return head + b"".join(struct.pack(f"{order}HHI4s", *entry) for entry in usual) + bytes(4) + tail


def with_segments(jpeg, *contents):
    return jpeg[:2] + b"".join(b"\xff\xe1" + struct.pack(">H", len(c) + 2) + c for c in contents) + jpeg[2:]


def with_chunks(png, before=b"", after=b""):
    return png[:33] + before + png[33:-12] + after + png[-12:]


def riff(*chunks):
    return b"RIFF" + struct.pack("<I", 4 + sum(map(len, chunks))) + b"WEBP" + b"".join(chunks)


def riff_chunk(kind, data):
    return kind + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def _threes(*numbers):
    return b"".join(number.to_bytes(3, "little") for number in numbers)


def extended_webp(height, width, flags, *chunks):
    return riff(riff_chunk(b"VP8X", struct.pack("<I", flags) + _threes(width - 1, height - 1)), *chunks)


def carrying(exif):
    """The same EXIF data in each place that can hold it."""
    pixels = picture(5, 7)
    png, webp = saved(pixels, "PNG"), saved(pixels, "WEBP", lossless=True)[12:]
    profile = f"\nexif\n{len(exif) + 6:8}\n457869660000{exif.hex()}\n".encode()
    return {
        "jpeg": with_segments(saved(pixels, "JPEG"), b"Exif\0\0" + exif),
        "jpeg-dpi": with_segments(saved(pixels, "JPEG", dpi=(72, 72)), b"Exif\0\0" + exif),
        "png-before": with_chunks(png, before=chunk(b"eXIf", exif)),
        "png-after": with_chunks(png, after=chunk(b"eXIf", exif)),
        "png-profile": with_chunks(
            png, chunk(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(profile))
        ),
        "webp": extended_webp(5, 7, 8, webp, riff_chunk(b"EXIF", exif)),
    }


def odd_orientations():
    pixels = picture(5, 7)
    jpeg, png = saved(pixels, "JPEG"), saved(pixels, "PNG")
    webp = saved(pixels, "WEBP", lossless=True)[12:]
    attribute, element = b'<x tiff:Orientation="6"/>', b"<tiff:Orientation>8</tiff:Orientation>"
    key, three, six = b"XML:com.adobe.xmp\0", b"Exif\0\0" + tiff(3), b"Exif\0\0" + tiff(6)
    far, after_one = struct.pack("<I", 9999), struct.pack("<I", 26)
    frames = {"save_all": True, "append_images": [Image.fromarray(picture(5, 7, seed=1))], "exif": six}
    files = {
        "jpeg-xmp": with_segments(jpeg, XMP_SEGMENT + attribute),
        "jpeg-xmp-then-exif": with_segments(jpeg, XMP_SEGMENT + attribute, three),
        "jpeg-xmp-and-no-tag": with_segments(jpeg, b"Exif\0\0" + tiff(), XMP_SEGMENT + element),
        "jpeg-xmp-and-junk": with_segments(jpeg, b"Exif\0\0junkjunk", XMP_SEGMENT + element),
        "jpeg-two": with_segments(jpeg, three, six),
        "jpeg-second": with_segments(jpeg, b"Exif\0\0" + tiff(), six),
        "jpeg-split": with_segments(jpeg, six[:15], six[:6] + six[15:]),
        "jpeg-misnamed": with_segments(jpeg, b"Exit\0\0" + tiff(6)),
        "jpeg-multi-picture": saved(pixels, "MPO", **frames),
        "png-xmp": with_chunks(png, chunk(b"iTXt", key + bytes(4) + element)),
        "png-xmp-packed": with_chunks(
            png, after=chunk(b"iTXt", key + b"\1\0\0\0" + zlib.compress(attribute))
        ),
        "png-two": with_chunks(png, chunk(b"eXIf", tiff(3)), chunk(b"eXIf", tiff(6))),
        "png-prefixed": with_chunks(png, chunk(b"eXIf", six)),
        "png-text": with_chunks(png, chunk(b"tEXt", b"exif\0" + tiff(6))),
        "png-animated": saved(pixels, "PNG", **frames),
        "webp-xmp": extended_webp(5, 7, 4, webp, riff_chunk(b"XMP ", attribute)),
        "webp-prefixed": extended_webp(5, 7, 8, webp, riff_chunk(b"EXIF", six)),
        "webp-unannounced": extended_webp(5, 7, 0, webp, riff_chunk(b"EXIF", tiff(6))),
        "webp-animated": saved(pixels, "WEBP", **frames),
    }
    kinds = {
        "nine": tiff(9),
        "twice": tiff(3, 6),
        "junk": b"not EXIF data",
        "cut": tiff(6)[:20],
        "byte": tiff((274, 1, 1, b"\6")),
        "long": tiff((274, 4, 1, b"\0\0\0\6"), order=">"),
        "float": tiff((274, 11, 1, struct.pack("<f", 6))),
        "ratio": tiff((274, 5, 1, after_one), tail=struct.pack("<II", 12, 2)),
        "after-lost-text": tiff((271, 2, 8, far), 6),
        "after-lost-ratio": tiff((282, 5, 1, far), 6),
        "after-huge-tag": tiff((999, 4, 9999, far), 6),
    }
    return files | {f"{n}-{kind}": f for kind, exif in kinds.items() for n, f in carrying(exif).items()}


def webps():
    files = {}
    for channels in (3, 4):
        frames = [Image.fromarray(picture(19, 21, channels, seed)) for seed in range(3)]
        for kind, lossless in (("lossy", False), ("lossless", True)):
            files[f"webp-{kind}-{channels}"] = saved(frames[0], "WEBP", lossless=lossless)
            files[f"webp-{kind}-{channels}-animated"] = saved(
                frames[0], "WEBP", lossless=lossless, save_all=True, append_images=frames[1:]
            )
    inner = saved(picture(5, 7, 4), "WEBP", lossless=True)[12:]
    frame = riff_chunk(b"ANMF", _threes(1, 2, 6, 4, 40) + b"\0" + inner)
    for name, flags in (("alpha", 0x12), ("opaque", 2)):
        files[f"webp-offset-{name}"] = extended_webp(
            12, 11, flags, riff_chunk(b"ANIM", b"back\0\0"), frame, frame
        )
    files["webp-unannounced-alpha"] = extended_webp(5, 7, 0, inner)
    return files


def bmp(height, width, bits, data, compression=0, header=40, masks=(), palette=b""):
    if header == 12:
        info = struct.pack("<IHHHH", 12, width, height, 1, bits)
    else:
        fields = (header, width, height, 1, bits, compression, len(data), 0, 0, len(palette) // 4, 0)
        info = struct.pack(f"<IiiHH6I{len(masks)}I", *fields, *masks).ljust(header, b"\0")
    offset = 14 + len(info) + len(palette)
    return b"BM" + struct.pack("<III", offset + len(data), 0, offset) + info + palette + data


def bmps():
    rng, files = np.random.default_rng(0), {}

    def add(name, bits, height=5, **options):
        data = rng.bytes(abs(height) * ((7 * bits + 31) // 32 * 4))
        files[f"bmp-{bits}-{name}"] = bmp(height, 7, bits, data, **options)

    for bits in (1, 4, 8, 16, 24, 32):
        colors = 1 << bits if bits <= 8 else 0
        add("plain", bits, palette=rng.bytes(4 * colors))
        add("top-down", bits, -5, header=124, palette=rng.bytes(4 * colors))
        add("os2", bits, header=12, palette=rng.bytes(3 * colors))
        if colors:
            add("short-palette", bits, palette=rng.bytes(2 * colors))
            add("ramp", bits, palette=np.arange(colors, dtype=np.uint8).repeat(4).tobytes())
            add("black-and-white", bits, palette=bytes(4) + b"\xff" * 4)
    fields = [(16, (0xF800, 0x7E0, 0x1F)), (16, (0x7C00, 0x3E0, 0x1F)), (16, (0xF00, 0xF0, 0xF, 0xF000))]
    fields += [
        (24, BGRA[:3]),
        (32, BGRA),
        (32, BGRA[:3]),
        (32, (0, 0, 0)),
        (32, (0xFF, 0xFF00, 0xFF0000, BGRA[3])),
    ]
    fields += [(32, (0xFF000000, 0xFF0000, 0xFF00, 0xFF)), (32, (0x3FF00000, 0xFFC00, 0x3FF, 0xC0000000))]
    for index, (bits, masks) in enumerate(fields):
        for header in (40, 52, 56, 108):
            add(
                f"fields{index}-{header}",
                bits,
                compression=3,
                header=header,
                masks=masks[: 3 + (header > 52)],
            )
    row, end = b"\3\x12\0\4\x34\x56", b"\0\1"
    for bits, compression in ((4, 2), (8, 1)):
        whole = row + (b"\7\1" if bits == 8 else b"") + b"\0\0"
        streams = {
            "plain": whole * 3 + end,
            "runs": b"\7\x21\0\0" * 2 + b"\7\x13" + end,
            "odd-literal": (b"\0\3\1\2" + (b"\3\0" if bits == 8 else b"") + b"\4\5\0\0") * 3 + end,
            "short-rows": b"\2\x21\0\0" * 3 + end,
            "empty-row": whole + b"\0\0" + whole * 2 + end,
            "jump": b"\2\x21\0\2\3\1\2\x45\0\0" + whole * 2 + end,
            "overlong": b"\x08\x21\0\0" * 3 + end,
            "early-end": whole + end,
        }
        for name, stream in streams.items():
            files[f"bmp-rle{bits}-{name}"] = bmp(
                3, 7, bits, stream, compression, palette=rng.bytes(4 << bits)
            )
        files[f"bmp-rle{bits}-top-down"] = bmp(
            -3, 7, bits, whole * 3 + end, compression, palette=rng.bytes(64)
        )
        for name, levels in (("ramp", range(16)), ("black-and-white", (0, 255))):
            gray = np.uint8(levels).repeat(4).tobytes()
            files[f"bmp-rle{bits}-{name}"] = bmp(3, 7, bits, whole * 3 + end, compression, palette=gray)
    return files


def animations():
    files = {
        "gif-later-transparent": gif(gif_frame(5, 6), gif_frame(5, 6, transparent=2)),
        "gif-own-palette": gif(gif_frame(5, 6, palette=bytes(range(48)))),
        "gif-past-the-screen": gif(gif_frame(5, 6, top=38)),
        "gif-gray": saved(picture(16, 16)[..., 0], "GIF", optimize=False),
    }
    for mode in ("L", "LA", "P", "RGBA"):
        first, second = (Image.fromarray(picture(9, 7, 4, seed)).convert(mode) for seed in range(2))
        files[f"png-animated-{mode}"] = saved(first, "PNG", save_all=True, append_images=[second])
    return files


def every_file():
    return webps() | bmps() | animations()
