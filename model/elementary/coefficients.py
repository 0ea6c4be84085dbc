"""Prints coefficients.h: the constants and polynomials of the elementary functions.

    python3 model/elementary/coefficients.py > model/elementary/coefficients.h

Each polynomial is the shortest whose error stays below a share of the last place. It is a weighted
least-squares fit at Chebyshev nodes, which comes close to the best possible. Its coefficients are
rounded one at a time, and the others are fitted again to make up for that.
"""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.prec = 400
Number = Any  # mpmath has no type annotations
Function = Callable[[Number], Number]
FLOAT32, FLOAT64 = 24, 53  # bits in the significand
NODES = 120


@dataclass
class Series:
    name: str
    meaning: str
    function: Function
    weight: Function  # turns an error of the polynomial into a relative one of the result
    interval: tuple[Number, Number]
    tolerance: float = 0.3  # in units of 2^-bits


def rounded(value: Number, bits: int) -> Number:
    with mp.workprec(bits):
        return +value


def literal(value: Number, bits: int) -> str:
    digits, exponent = float(value).hex().split("p")
    return f"{digits.rstrip('0').rstrip('.')}p{exponent}{'F' if bits == FLOAT32 else ''}"


def fit(series: Series, bits: int) -> list[Number]:
    """Returns the coefficients, from the constant term up."""
    low, high = series.interval
    nodes = [
        low + (high - low) * mp.cospi((i + 0.5) / mp.mpf(2 * NODES)) ** 2 for i in range(NODES)
    ]
    weights = [abs(series.weight(x)) for x in nodes]
    wanted = [w * series.function(x) for w, x in zip(weights, nodes, strict=True)]
    columns: list[list[Number]] = []

    def solve(known: list[Number]) -> list[Number]:
        free = range(len(known), len(columns))
        matrix = [[moments[i + j] for j in free] for i in free]
        right = [targets[i] - mp.fdot(known, moments[i:][: len(known)]) for i in free]
        return known + list(mp.lu_solve(matrix, right))

    def is_close(terms: list[Number]) -> bool:
        rows = zip(zip(*columns, strict=True), wanted, strict=True)
        return bool(max(abs(mp.fdot(terms, r) - w) for r, w in rows) < series.tolerance / 2**bits)

    moments: list[Number] = []
    targets: list[Number] = []
    for degree in range(40):
        columns.append([w * x**degree for w, x in zip(weights, nodes, strict=True)])
        moments += [mp.fdot(column, columns[-1]) for column in columns[-2:]]
        targets.append(mp.fdot(columns[-1], wanted))
        if not is_close(solve([])):
            continue
        terms: list[Number] = []
        while len(terms) <= degree:
            terms.append(rounded(solve(terms)[len(terms)], bits))
        if is_close(terms):
            return terms
    raise ValueError(f"no polynomial is close enough for {series.name}")


def odd(name: str, meaning: str, function: Function, end: Number) -> Series:
    """For a function that starts as x, on [-end, end]."""
    return Series(
        name,
        f"{meaning}(x) = x + x^3 P(x^2)",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, mp.mpf(end) ** 2),
    )


def all_series(bits: int) -> list[Series]:
    single = bits == FLOAT32
    # A reduction leaves a little more than half a period, as it rounds its quotient.
    octave, octant = mp.ln2 / 2 + 0.001, mp.pi / 4 + (0.005 if single else 1e-6)
    ratio = (3 - 2 * mp.sqrt(2)) ** 2  # the largest s^2, for s = (m - 1) / (m + 1)

    def atanh_tail(z: Number) -> Number:
        return (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z

    direct_log = Series(
        "LOG",
        "float32: log(1 + x) = x + x^2 P(x). float64: 2 atanh(x) = 2x + x^3 P(x^2)",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        (mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
    )
    return [
        Series(
            "EXP",
            "exp(x) = 1 + x + x^2 P(x)",
            lambda r: (mp.expm1(r) - r) / r**2,
            lambda r: r**2 / mp.exp(r),
            (-octave, octave),
            0.2,
        ),
        direct_log if single else Series("LOG", "", atanh_tail, lambda z: z / 2, (0, ratio)),
        Series(
            "POW",
            "2 atanh(x) = 2x + 2/3 x^3 + x^5 P(x^2)",
            lambda z: (atanh_tail(z) - mp.mpf(2) / 3) / z,
            lambda z: z**2 / 2 * (104 if single else 746),  # the largest logarithm of a result
            (0, ratio),
        ),
        odd("SINH", "sinh", mp.sinh, 1),
        odd("TANH", "tanh", mp.tanh, 0.625),
        Series(
            "ERF",
            "erf(x) = 1 - exp(-x - x P(x))",
            lambda x: -mp.log(mp.erfc(x)) / x - 1,
            lambda x: x * mp.erfc(x) / mp.erf(x) + 8 / mp.mpf(2**bits),
            (0, 4 if single else 6),
            0.6,
        ),
        odd("SIN", "sin", mp.sin, octant),
        Series(
            "COS",
            "cos(x) = 1 + x^2 P(x^2)",
            lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
            lambda z: z / mp.cos(mp.sqrt(z)),
            (0, octant**2),
        ),
        odd("TAN", "tan", mp.tan, octant),
        odd("ASIN", "asin", mp.asin, 0.5),
        odd("ATAN", "atan", mp.atan, 0.5),
    ]


def horner(series: Series, bits: int) -> list[str]:
    first, *rest = (literal(term, bits) for term in reversed(fit(series, bits)))
    text = "FMA( " * len(rest) + first + "".join(f", x, {term})" for term in rest)
    return [line.replace("( ", "(") for line in textwrap.wrap(text, 92, break_on_hyphens=False)]


def print_constant(name: str, value: Number, parts: list[str], spare: int = 0) -> None:
    """The parts add up to the value. The first ends in `spare` zero bits, or 3 more in float64."""
    rest = {FLOAT32: value, FLOAT64: value}
    for part in parts:
        texts = []
        for bits, unused in ((FLOAT32, spare), (FLOAT64, spare and spare + 3)):
            piece = rounded(rest[bits], bits - unused)
            rest[bits] -= piece
            texts.append(literal(piece, bits))
        print(f"#define {name}{part} BY_TYPE({', '.join(texts)})")
        spare = 0


def print_macro(head: str, lines: list[str]) -> None:
    print(" \\\n    ".join([f"#define {head}", *lines]))


def main() -> None:
    print("// Written by coefficients.py. BY_TYPE picks the float32 or the float64 form.")
    print("#ifndef CUSIM_MODEL_ELEMENTARY_COEFFICIENTS_H")
    print("#define CUSIM_MODEL_ELEMENTARY_COEFFICIENTS_H\n// clang-format off\n")
    two = ["_HIGH", "_LOW"]
    print_constant("ROOT_OF_HALF", mp.sqrt(0.5), [""])
    print_constant("LOG2_OF_E", 1 / mp.ln2, [""])
    print_constant("TWO_OVER_PI", 2 / mp.pi, [""])
    print_constant("TWO_THIRDS", mp.mpf(2) / 3, two)
    print_constant("LOG10_OF_E", 1 / mp.ln10, two)
    print_constant("HALF_PI", mp.pi / 2, [*two, "_LOWEST"])
    print("\n// The product of a high part with any exponent is exact.")
    print_constant("LOG_OF_2", +mp.ln2, two, spare=8)
    print_constant("LOG10_OF_2", mp.log10(2), two, spare=8)

    print("\n// 2 / pi, 64 bits to a word, from the word before the point.")
    with mp.workprec(1400):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
    print_macro("TWO_OVER_PI_WORDS", textwrap.wrap(", ".join(f"0x{w:016X}U" for w in words), 92))

    for single, double in zip(all_series(FLOAT32), all_series(FLOAT64), strict=True):
        print(f"\n// {single.meaning}")
        *lines, last = horner(single, FLOAT32)
        lines += [last + ",", *horner(double, FLOAT64)]
        print_macro(f"{single.name}_SERIES(x) BY_TYPE(", [*lines[:-1], lines[-1] + ")"])
    print("\n// clang-format on\n#endif")


if __name__ == "__main__":
    main()
