"""Three-vectors as tuples, which Numba keeps in registers."""

from typing import Any

from reco.ctcs.jit import jit

Vector = tuple[float, float, float]


@jit
def dot(a: Any, b: Any) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit
def add(a: Vector, b: Vector, scale: float) -> Vector:
    """a + scale b."""
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@jit
def vector(values: Any) -> Vector:
    return values[0], values[1], values[2]


@jit
def times(matrix: Any, v: Vector) -> Vector:
    """A matrix, given as a tuple of its columns, times v."""
    return add(add(add((0.0, 0.0, 0.0), matrix[0], v[0]), matrix[1], v[1]), matrix[2], v[2])


@jit
def solve_3x3(matrix: Any, v: Vector) -> Vector:
    """Cramer's rule, for a matrix given as a tuple of its columns."""
    a, b, c = matrix
    inverse = 1 / dot(a, cross(b, c))
    return inverse * dot(v, cross(b, c)), inverse * dot(v, cross(c, a)), inverse * dot(v, cross(a, b))
