"""The streaming kernel's own quotients, roots and extremes, on the operands that are hardest."""

import itertools
import random

import numpy as np
import pytest
from emulated import emulator

PATCH = 4  # cells that share a branch, so each operand fills one and takes its own path
DIVISORS = [3, -6, 10, 98, 1000, 0.1, -0.9, 1e-7, 1e-19, 1e-36, 3e20, 2**20 - 2]
DIVISORS += [1 - 2**-24, 1 + 2**-23, 1 - 2**-53, 1 + 2**-52]


@pytest.fixture(params=["emulator", "gpu"])
def device(request, cusim):
    if request.param == "emulator":
        return emulator()
    if "not available" in cusim("devices").stdout.splitlines()[0]:
        pytest.skip("needs a GPU")
    return {}


def digits(dtype):
    return np.finfo(dtype).nmant + 1


def specials(dtype):
    info = np.finfo(dtype)
    least = float(info.smallest_subnormal)
    sizes = [0, 1, 3, np.inf, np.nan, info.max, info.max / 4, np.nextafter(info.max / 4, np.inf)]
    sizes += [info.tiny, info.tiny * 3, 2.0**-80, 2.0**-100, *(least * n for n in (1, 3, 6, 9, 15))]
    return [sign * float(size) for size in sizes for sign in (1, -1)]


def dividends_near_ties(divisor, dtype):
    """Significands whose quotients by a significand lie nearest to halfway between two numbers."""
    odd = divisor // (divisor & -divisor)
    for shift, distance in itertools.product((0, 1), (-3, -2, -1, 1, 2, 3)):
        yield distance * pow(2, -digits(dtype) - shift, odd) % odd


def squares_near_ties(dtype, count):
    """Likewise for roots: the squares of odd numbers one bit too long, less a small rest."""
    for rest, shift in itertools.product(range(1 - 4 * count, 4 * count, 8), (1, 2)):
        bits, root = digits(dtype) + shift, 1
        for bit in range(3, bits):
            root += ((root * root - rest) >> bit & 1) << (bit - 1)
        for odd in (root, 2 ** (bits - 1) - root, 2 ** (bits - 1) + root, 2**bits - root):
            yield ((odd * odd - rest) >> bits) << bits


def anywhere(values, dtype):
    """The values as they are, and moved by even powers of two to every part of the range."""
    info, rng = np.finfo(dtype), np.random.default_rng(len(values) + int(values[-1]) % 999)
    fractions, exponents = np.frexp(np.array(values, dtype=np.float64))
    exponents %= 2
    moves = 2 * rng.integers((info.minexp - info.nmant) // 2, info.maxexp // 2, len(values))
    signs = rng.choice([-1, 1], len(values))
    return [*np.ldexp(fractions, exponents), *np.ldexp(signs * fractions, exponents + moves)]


def check(cusim, device, dtype, a, b, formulas):
    """`formulas` maps each expression of a and b to NumPy's function for it."""
    a, b = (np.repeat(np.array(values, dtype=dtype), PATCH) for values in (a, b))
    np.save(cusim.folder / "a.npy", a)
    np.save(cusim.folder / "b.npy", b)
    results = "".join(f"r{i} = {{ }};" for i in range(len(formulas)))
    update = ", ".join(f'"r{i} = {formula}"' for i, formula in enumerate(formulas))
    config = f"""grid = {{ size = {len(a)}; }}; precision = "{a.dtype}"; update = ({update});
        fields = {{ a = {{ initial = {{ file = "a.npy"; }}; }};
                    b = {{ initial = {{ file = "b.npy"; }}; }}; {results} }};
        time = {{ steps = 1; }}; diagnostics = {{ allow_nonfinite = true; }};"""
    env = {**device, "CUSIM_CUDA_SHAPE": f"{PATCH},1,32,1,1,1"}
    got = cusim.run(config, "--backend", "cuda", env=env)
    assert "streaming kernel" in cusim("check", "model.cfg", "--backend", "cuda", env=env).stdout
    for i, (formula, function) in enumerate(formulas.items()):
        with np.errstate(all="ignore"):
            found, wanted = got[f"r{i}"][-1], function(a, b)
        same = (found == wanted) & (np.signbit(found) == np.signbit(wanted))
        wrong = ~(same | np.isnan(found) & np.isnan(wanted))
        assert not wrong.any(), (formula, a[wrong][0], b[wrong][0], found[wrong][0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_are_correctly_rounded(cusim, device, dtype):
    top, rng = 2 ** digits(dtype), random.Random(1)
    divisors = [*range(top - 64, top), *range(top // 2 + 1, top // 2 + 64)]
    divisors += [rng.randrange(top // 2, top) for _ in range(1000)]
    pairs = [(a, b) for b in divisors for a in (1, top - 1, *dividends_near_ties(b, dtype))]
    hard = [anywhere(values, dtype) for values in zip(*pairs)]
    special = zip(*itertools.product(specials(dtype), repeat=2))
    a, b = ([*first, *second] for first, second in zip(hard, special))
    check(cusim, device, dtype, a, b, {"a / b": np.divide})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_quotients_by_constants_are_correctly_rounded(cusim, device, dtype):
    a = list(range(1, 2000))
    for divisor in DIVISORS:
        significand = int(np.frexp(dtype(abs(divisor)))[0] * 2.0 ** digits(dtype))
        a += 50 * list(dividends_near_ties(significand, dtype))
    subnormal = float(np.finfo(dtype).smallest_subnormal) * np.array(a, dtype=np.float64)
    a = [*anywhere(a, dtype), *specials(dtype), *subnormal, *-subnormal]
    formulas = {f"a / {d!r}": lambda a, _, d=d: a / dtype(d) for d in DIVISORS}
    check(cusim, device, dtype, a, a, formulas)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_roots_are_correctly_rounded(cusim, device, dtype):
    a = anywhere([*squares_near_ties(dtype, 1000), *range(1, 2000)], dtype) + specials(dtype)
    check(cusim, device, dtype, a, a, {"sqrt(a)": lambda a, _: np.sqrt(a)})


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extremes_keep_nan_and_order_the_zeros(cusim, device, dtype):
    formulas = {
        "min(a, b)": lambda a, b: np.where((a == b) & np.signbit(a), a, np.minimum(a, b)),
        "max(a, b)": lambda a, b: np.where((a == b) & ~np.signbit(a), a, np.maximum(a, b)),
    }
    check(cusim, device, dtype, *zip(*itertools.product(specials(dtype), repeat=2)), formulas)
