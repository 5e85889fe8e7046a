#!/usr/bin/env python3
"""Prints the polynomial coefficients of math-inl.h, lowest power first. Needs NumPy."""

import math
from collections.abc import Callable

import numpy as np

Function = Callable[[np.ndarray], np.ndarray]

erf, erfc = np.vectorize(math.erf), np.vectorize(math.erfc)


def minimax(basis: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Lawson's method: least squares, with weights that move towards the points of largest error."""
    share = np.ones(len(wanted))
    for _ in range(400):
        root = np.sqrt(share)
        solution = np.linalg.lstsq(basis * root[:, None], wanted * root, rcond=None)[0]
        share *= np.abs(basis @ solution - wanted) + 1e-30
        share /= share.sum()
    return solution


def fit(name: str, low: float, high: float, terms: int, function: Function, weight: Function) -> None:
    """Rounds one coefficient at a time to float32, so that the higher ones make up for it."""
    x = low + (high - low) * (1 - np.cos(np.pi * (np.arange(1000) + 0.5) / 1000)) / 2
    basis, rest = np.vander(x, terms, increasing=True) * weight(x)[:, None], function(x) * weight(x)
    coefficients = []
    for power in range(terms):
        coefficients.append(np.float32(minimax(basis[:, power:], rest)[0]))
        rest = rest - float(coefficients[-1]) * basis[:, power]
    print(f"{name} (error {np.abs(rest).max():.1e}):", ", ".join(f"{c:.9g}F" for c in coefficients))


def main() -> None:
    r, sqrt = 0.5001 * math.log(2), np.sqrt
    fit("exp", -r, r, 5, lambda x: (np.expm1(x) - x) / x**2, lambda x: x**2 / np.exp(x))
    fit("exp_nonpositive", -r, r, 5, lambda x: np.expm1(x) / x, lambda x: x / np.exp(x))
    fit("log", 0.5**0.5 - 1, 2**0.5 - 1, 9, lambda x: (np.log1p(x) - x) / x**2, lambda x: x**2 / np.log1p(x))
    fit("erf", 0, 1, 7, lambda s: erf(sqrt(s)) / sqrt(s) - 1, np.ones_like)
    fit("erfc", 0, 4, 8, lambda x: np.log(erfc(x)) / x, lambda x: x * erfc(x))
    fit("exp2", -0.5001, 0.5001, 5, lambda x: np.expm1(x * math.log(2)) / x, lambda x: x / 2**x)
    fit("normal_tail", 0, 5.7, 7, lambda x: np.log2(erfc(x / sqrt(2))) / x, lambda x: x * erfc(x / sqrt(2)))
    fit("tanh", 0, 0.75**2, 6, lambda s: (np.tanh(sqrt(s)) / sqrt(s) - 1) / s, lambda s: s)


if __name__ == "__main__":
    main()
