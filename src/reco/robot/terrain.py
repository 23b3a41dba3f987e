"""The ground: a square height field centred on the origin."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from reco.arrays import Array
from reco.errors import require_count

HALF_WIDTH = 8.0
PEAK_HEIGHT = 0.10
_POINTS = 129
_RMS_HEIGHT, _RMS_TOLERANCE = 0.0438, 0.002
_WAVES = ((0.55, 1.8, 0.35), (0.35, -0.45, 1.45), (0.20, 2.7, -1.1))  # amplitude, cycles along X and Y


@dataclass(frozen=True)
class Terrain:
    """Heights in m on a square grid, rows along y and columns along x."""

    heights: Array

    @classmethod
    def flat(cls) -> "Terrain":
        return cls(np.zeros((2, 2)))

    @classmethod
    def rolling(cls, seed: int) -> "Terrain":
        """The benchmark's ground: three waves and blurred noise, redrawn to the paper's RMS height."""
        require_count("seed", seed)
        rng = np.random.default_rng(seed)
        x, y = np.meshgrid(*[np.linspace(-1.0, 1.0, _POINTS)] * 2)
        while True:
            noise = rng.standard_normal(x.shape)
            for _ in range(5):
                noise = uniform_filter(noise, size=3)
            heights = 0.20 * noise / noise.std()
            for amplitude, along_x, along_y in _WAVES:
                heights += amplitude * np.sin(2 * np.pi * (along_x * x + along_y * y + rng.random()))
            heights -= heights[_POINTS // 2, _POINTS // 2]
            heights *= PEAK_HEIGHT / np.where(heights > 0, abs(heights.max()), abs(heights.min()))
            if abs(np.sqrt(np.mean(heights**2)) - _RMS_HEIGHT) <= _RMS_TOLERANCE:
                return cls(heights)

    def surface(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """Height and its slopes along x and y, interpolated bilinearly. The edge extends outwards."""
        cells = len(self.heights) - 1
        per_metre = cells / (2 * HALF_WIDTH)
        u = np.clip((x + HALF_WIDTH) * per_metre, 0.0, cells - 1e-9)
        v = np.clip((y + HALF_WIDTH) * per_metre, 0.0, cells - 1e-9)
        column, row = u.astype(int), v.astype(int)
        u, v = u - column, v - row
        flat, index = self.heights.ravel(), row * (cells + 1) + column
        corner = flat[index]
        rise_u, rise_v = flat[index + 1] - corner, flat[index + cells + 1] - corner
        twist = flat[index + cells + 2] - corner - rise_u - rise_v
        rise_u = rise_u + twist * v
        return corner + rise_u * u + rise_v * v, rise_u * per_metre, (rise_v + twist * u) * per_metre
