"""Noise that suits a tensor."""

import numpy as np

from halfpixel._runtime.input_files.images import default_levels, stored


def noise_like(image: np.ndarray, seed: int = 0) -> np.ndarray:
    """White noise over a small integer type's range, or else over the image's. Whole if the image is."""
    rng = np.random.default_rng(seed)
    if image.dtype.kind in "iub" and image.dtype.itemsize <= 2:
        return stored(rng.random(image.shape, np.float32), image.dtype, default_levels(image.dtype))
    finite = image[np.isfinite(image)].astype(np.float64)
    low, high = (finite.min(), finite.max()) if finite.size and np.ptp(finite) else (0, 100)
    noise = low + rng.random(image.shape, np.float32) * (high - low)
    return np.asarray(np.rint(noise) if np.array_equal(finite, np.rint(finite)) else noise, image.dtype)


def nudged(image: np.ndarray, share: float, seed: int) -> np.ndarray:
    """With each value moved by up to `share` of the range. Integers move by whole steps only."""
    if image.dtype.kind in "bOSU" or image.ndim < 2 or not image.size:
        return image
    values = image.astype(np.float64)
    moved = values + np.random.default_rng(seed).uniform(-share, share, image.shape) * np.ptp(values)
    moved = moved.clip(values.min(), values.max())
    return np.asarray(np.rint(moved) if image.dtype.kind in "iu" else moved, image.dtype)
