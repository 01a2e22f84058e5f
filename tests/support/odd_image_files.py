"""Seeded PNGs and JPEGs of the kinds on which releases of libpng and libjpeg-turbo disagree."""

import functools
import re
import struct
import zlib

import numpy as np

from tests.support.fuzzing import pick
from tests.support.image_files import PNG_DEPTHS, chunk, filtered_rows, picture, png, saved

SRGB_POINTS = (31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)
ADOBE_POINTS = (31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
GAMMAS = (45455, 45455, 45000, 55556, 100000, 96000, 95100, 105100, 220000, 20, 0, 2**31)
_ADLER_BASE = 65521


def profile(size=3144, space=b"RGB "):
    """An ICC profile without tags, of noise that does not compress."""
    data = bytearray(np.random.default_rng(0).integers(64, 192, size, np.uint8))
    data[:132] = struct.pack(">I4xB3x4s4s4s12x4s92x", size, 2, b"mntr", space, b"XYZ ", b"acsp")
    return data


@functools.cache
def srgb_profile():
    """libpng knows the commonest sRGB profile by its size and two checksums, which this one shares."""
    adler, crc, data = 0xF784F3FB, 0x182EA552, profile()
    for at in range(132, 2000):
        data[at] += min(((adler & 0xFFFF) - 1 - sum(data)) % _ADLER_BASE, 40)
    # Moving a unit n places forward adds n to Adler's second sum alone.
    for at in range(132, 500):
        places = min(((adler >> 16) - (zlib.adler32(data) >> 16)) % _ADLER_BASE, 1000)
        data[at] += 1
        data[at + places] -= 1
    # Adding 1, -2, 1 changes neither sum, and each flips its own bits of the CRC.
    flips = []
    for at in range(2100, 2400, 3):
        bent = data[:at] + bytes([data[at] + 1, data[at + 1] - 2, data[at + 2] + 1]) + data[at + 3 :]
        bits, mask = zlib.crc32(bent) ^ zlib.crc32(data), int.from_bytes(bent) ^ int.from_bytes(data)
        for other_bits, other_mask in flips:
            bits, mask = min((bits, mask), (bits ^ other_bits, mask ^ other_mask))
        flips += [(bits, mask)] * bool(bits)
    wrong, number = crc ^ zlib.crc32(data), int.from_bytes(data)
    for bits, mask in flips:
        wrong, number = min((wrong, number), (wrong ^ bits, number ^ mask))
    return number.to_bytes(len(data))


def iccp(data, name=b"icc"):
    return chunk(b"iCCP", name + b"\0\0" + zlib.compress(data))


def _color_chunk(rng, channels, depth):
    points = pick(rng, SRGB_POINTS, ADOBE_POINTS, rng.integers(0, 70000, 8), [0] * 8)
    bits = rng.integers(1, depth + 1, channels) if rng.random() < 0.8 else rng.integers(0, 18, channels)
    other = pick(rng, profile(400), profile(400, b"GRAY"), profile(400)[:300], profile(132), profile(402))
    return pick(
        rng,
        *[chunk(b"gAMA", struct.pack(">I", pick(rng, *GAMMAS, rng.integers(10000, 300000))))] * 3,
        chunk(b"sRGB", bytes([pick(rng, 0, 1, 3, 4)])),
        chunk(b"cHRM", struct.pack(">8I", *points)),
        iccp(srgb_profile(), pick(rng, b"icc", b"icc", b"icc", b"", b"n" * 80)),
        iccp(other),
        chunk(b"sBIT", bytes(bits.tolist())),
        chunk(b"cICP", bytes([1, pick(rng, 1, 8, 13, 16), 0, 1])),
    )


def _other_chunk(rng, channels, depth):
    kinds = b"PLTE tRNS tRNS bKGD hIST pHYs tIME tEXt zTXt eXIf mDCV cLLI acTL fcTL fdAT prVt prvt IDAT"
    kind = pick(rng, *kinds.split() * 4, b"IHDR", b"IEND", b"ABCD", b"a1cd")
    size = pick(rng, 0, 1, 2, 3, 6, 8, 26, 2 * channels, 3 << min(depth, 8), 771)
    return chunk(kind, bytes(size) if rng.random() < 0.5 else rng.bytes(size))


def odd_png(rng):
    """Colour spaces that contradict each other, and chunks that are repeated, misplaced or damaged."""
    color_type = pick(rng, 0, 2, 2, 2, 3, 3, 4, 6)
    depth, interlaced = pick(rng, *PNG_DEPTHS[color_type]), bool(rng.random() < 0.3)
    channels, shape = {0: 1, 4: 2, 6: 4}.get(color_type, 3), rng.integers(1, 24, 2).tolist()
    rows = filtered_rows(*shape, color_type, depth, interlaced, rng, pick(rng, 256, 256, 256, 2))
    stream = zlib.compress(rows + pick(rng, *[b""] * 9, bytes(50)))
    stream = pick(rng, *[stream] * 20, stream[:-4], stream[:-1] + b"?", stream + b"more")
    before = [_color_chunk(rng, channels, max(depth, 8)) for _ in range(rng.integers(4))]
    if color_type == 3:
        before.append(chunk(b"PLTE", rng.bytes(3 * pick(rng, 1 << depth, 1 << depth, 2, 256))))
    if rng.random() < 0.3:
        before.append(chunk(b"tRNS", rng.bytes(2) if color_type == 3 else bytes(2 * channels)))
    after = []
    for _ in range(pick(rng, 0, 0, 1, 2, 3)):
        extra = pick(rng, _color_chunk, _other_chunk, _other_chunk)(rng, channels, max(depth, 8))
        place = pick(rng, before, before, after)
        place.insert(rng.integers(len(place) + 1), extra)
    before, after = (
        b"".join(each[:-1] + b"?" if rng.random() < 0.05 else each for each in place)
        for place in (before, after)
    )
    file = png(*shape, stream, color_type, depth, interlaced, before, after, pick(rng, 1 << 16, 1 << 16, 7))
    return pick(rng, *[file] * 30, file[:-1] + b"?", file[:-12] + chunk(b"IEND", b"more"), file[:-4])


def unfinished_jpeg(rng):
    """A progressive file that lacks some of its scans or stops within one. Also returns its sides."""
    sides, mode = rng.integers(1, 70, 2).tolist(), pick(rng, "gray", "color", "color", "color")
    options = {"quality": int(rng.integers(20, 96)), "restart_marker_blocks": pick(rng, 0, 0, 3)}
    pixels = picture(*sides, seed=rng)
    if mode == "gray":
        file = saved(pixels[..., 0], "JPEG", progressive=True, **options)
    else:
        file = saved(pixels, "JPEG", progressive=True, subsampling=int(rng.integers(3)), **options)
    scans = [match.start() for match in re.finditer(b"\xff\xda", file)]
    end = pick(rng, pick(rng, *scans[1:]), rng.integers(scans[0], len(file)))
    # TensorFlow never returns from recovering a file whose last byte opens a marker.
    return file[:end].rstrip(b"\xff") + pick(rng, b"", b"\xff\xd9"), sides


def with_frame_byte(file, offset, value):
    """A JPEG with one byte changed in its frame header: 1 is the process, 4 the bits, 11 Y's sampling."""
    at = re.search(b"\xff[\xc0\xc2]", file).start() + offset
    return file[:at] + bytes([value]) + file[at + 1 :]
