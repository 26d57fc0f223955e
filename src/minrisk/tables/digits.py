"""Rounding to significant digits, the same way whatever the libraries' versions.

Released private files hold hashes of these floats, so every step's own rounding is part of their
format: the powers of five by repeated squaring, and ties away from zero.
"""

import numpy as np

from minrisk.arrays import Floats

_MOST = 360  # places that a float's point can be moved


def _power_of_five(exponent: int) -> float:
    power, square = 1.0, 5.0
    for bit in reversed(f"{abs(exponent):b}"):
        power, square = power * square if bit == "1" else power, square * square
    return power if exponent >= 0 else 1 / power


_FIVES = np.array([_power_of_five(exponent) for exponent in range(-_MOST, _MOST + 1)])


@np.errstate(all="ignore")
def to_digits(values: Floats, digits: int) -> Floats:
    size = np.nan_to_num(np.floor(np.log10(np.abs(values))), posinf=0, neginf=0)
    places = (digits - 1 - size).astype(np.int32)
    fives = _FIVES[places + _MOST]
    scaled = np.ldexp(values, places) * fives
    whole = np.trunc(scaled)
    whole += np.copysign(np.abs(scaled - whole) >= 0.5, scaled)
    rounded = np.ldexp(whole / fives, -places)
    return np.where(np.isfinite(rounded), rounded, values)
