"""Integers of fewer than eight bits, packed into bytes."""

from typing import Literal

import numpy as np


def unpacked(data: np.ndarray | bytes, count: int, bits: int, order: Literal["little", "big"]) -> np.ndarray:
    """As uint8. MIL packs from the low bit, and a NeuralNetwork from the high bit."""
    packed = np.frombuffer(data, np.uint8)
    if not 0 < bits <= 8 or len(packed) != -(-count * bits // 8):
        raise ValueError(f"{len(packed)} bytes do not hold {count} values of {bits} bits")
    if bits == 8:
        return packed
    rows = np.unpackbits(packed, count=count * bits, bitorder=order).reshape(count, bits)
    values = np.packbits(rows, axis=1, bitorder=order).reshape(count)
    return values if order == "little" else values >> np.uint8(8 - bits)
