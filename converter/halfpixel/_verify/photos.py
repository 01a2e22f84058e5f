"""A made-up photograph, which excites a network, compresses and decodes much as a camera's does."""

import numpy as np
from PIL import Image


def photograph(height: int = 1080, width: int = 1920, seed: int = 0) -> np.ndarray:
    """uint8 RGB, channels last: detail at every scale, hard edges between objects, and sensor noise."""
    rng = np.random.default_rng(seed)

    def texture(finest: int, falloff: float) -> np.ndarray:
        total = np.zeros((height, width), np.float32)
        for cell in 2 ** np.arange(finest, 10):
            noise = rng.standard_normal((height // cell + 2, width // cell + 2), np.float32)
            smooth = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
            total += np.asarray(smooth) * cell**falloff
        return np.asarray(total / total.std())

    objects = np.floor(texture(4, 1.0) * 2).astype(int) % 8
    tint = rng.uniform(70, 170, (8, 1)) + rng.uniform(-35, 35, (8, 3))
    roughness = rng.uniform(6, 36, 8)
    light = texture(1, 0.35) * roughness[objects] + rng.normal(0, 1.0, (height, width))
    color = np.stack([texture(3, 0.7) for _ in range(3)], -1) * 10
    pixels = tint[objects] + light[..., None] + color + rng.normal(0, 0.7, (height, width, 3))
    return np.asarray(np.clip(pixels, 0, 255).round(), np.uint8)
