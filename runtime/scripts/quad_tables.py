#!/usr/bin/env python3
"""Prints the tables of Quad's functions. It needs mpmath.

    runtime/scripts/quad_tables.py >runtime/src/element/quad/functions/tables.rs
"""

import mpmath
from mpmath import atan, cos, expm1, ldexp, log, log1p, mp, mpf, pi, sin

mp.prec = 600


def fixed(value, fraction_bits):
    return int(mpmath.nint(ldexp(value, fraction_bits)))


def word(value, bits=128):
    assert 0 <= value < 1 << bits
    return f"0x{value:0{bits // 4}x}"


def long(value):
    """A `Long` with 176 bits of fraction."""
    high, low = divmod(fixed(value, 176), 1 << 64)
    return f"Long::new({word(high)}, {word(low, 64)})"


def extended(value):
    if value == 0:
        return "Extended::ZERO"
    fraction, exponent = mpmath.frexp(value)
    return f"Extended::positive({exponent - 1}, {word(fixed(fraction, 128))})"


def item(doc, declaration, value):
    print(f"\n/// {doc}\npub {declaration} = {value};")


def rows(items, indent=""):
    return "[\n" + "".join(f"{indent}    {each},\n" for each in items) + indent + "]"


def table(doc, name, kind, items):
    item(doc, f"static {name}: [{kind}; {len(items)}]", rows(items))


def polynomial(doc, name, function, low, high, alternates):
    """Interpolates at Chebyshev's nodes, with the fewest terms that err by under 2^-127."""
    low, high = mpf(low), mpf(high)
    samples = [low + (high - low) * (k + mpf(1) / 1000) / 200 for k in range(200)] + [high]
    for terms in range(2, 40):
        # The nudge keeps a node off zero, where the functions are 0 / 0.
        nodes = [cos(pi * (k + 0.5) / terms) + ldexp(1, -40) for k in range(terms)]
        nodes = [(low + high + (high - low) * node) / 2 for node in nodes]
        powers = mpmath.matrix([[node**k for k in range(terms)] for node in nodes])
        exact = list(mpmath.lu_solve(powers, [function(node) for node in nodes]))
        error = max(abs(sum(c * z**k for k, c in enumerate(exact)) - function(z)) for z in samples)
        if error < ldexp(1, -127):
            break
    sizes = [fixed(-c if alternates and k % 2 else c, 128) for k, c in enumerate(exact)]
    # Horner's sums then stay positive whichever way the signs go.
    assert all(size > sum(sizes[k + 1 :]) for k, size in enumerate(sizes))
    wide = next(k for k in range(terms) if sum(sizes[k:]) < 1 << 64)
    fields = [("wide", [word(c) for c in sizes[:wide]]), ("narrow", [word(c, 64) for c in sizes[wide:]])]
    body = "".join(f"    {field}: {rows(items, '    ')},\n" for field, items in fields)
    item(doc, f"const {name}: Polynomial<{wide}, {terms - wide}>", f"Polynomial {{\n{body}}}")


def exponentials():
    item("ln 2", "const LN_2: Long", long(log(2)))
    item("log₂ e", "const LOG2_E: Extended", extended(1 / log(2)))
    item("log₁₀ e", "const LOG10_E: Extended", extended(1 / log(10)))
    powers = [word(fixed(2 ** (mpf(j) / 256), 126)) for j in range(256)]
    table("2^(j / 256), with 126 bits of fraction.", "POWERS_OF_TWO", "u128", powers)
    polynomial("(e^r - 1) / z, for z = 2^8 r in 0..0.7.", "EXP", lambda z: expm1(z / 256) / z, 0, 0.7, False)
    rest = lambda x: (expm1(x) - x) / x**2
    polynomial("(e^x - 1 - x) / x², for z = 4x in -1..1.", "EXP_M1", lambda z: rest(z / 4), -1, 1, False)


def logarithms():
    entries = []
    for j in range(257):
        reciprocal = fixed(256 / mpf(256 + j), 24)
        ends = [max(1, 1 + (j - 0.5) / 256), min(2, 1 + (j + 0.5) / 256) - ldexp(1, -127)]
        assert all(abs(end * ldexp(reciprocal, -24) - 1) < ldexp(1, -9) for end in ends)
        entries.append(f"({reciprocal}, {long(-log(ldexp(reciprocal, -24)))})")
    doc = "c, which is 1 / (1 + j / 256) to 24 bits of fraction, and -ln c."
    table(doc, "LOGARITHMS", "(u32, Long)", entries)
    rest = lambda r: (r - log1p(r)) / r**2
    polynomial("(r - ln(1 + r)) / r², for z = 2^9 r in -1..1.", "LN", lambda z: rest(z / 512), -1, 1, True)


def closest_to_a_right_angle(inverse_turn, bits):
    """The most leading zeros in the distance, in right angles, from a quad past one to a multiple of one."""
    most = 0
    for twos in range(-112, 16272):
        # The remainders of Euclid's algorithm are the record distances, as the multiplier grows.
        larger, smaller = 1 << 400, (inverse_turn >> (bits - twos - 402)) % (1 << 400)
        before, multiplier = 0, 1
        while multiplier < 1 << 113:
            most = max(most, 400 - smaller.bit_length())
            quotient, remainder = divmod(larger, smaller)
            larger, smaller, before, multiplier = smaller, remainder, multiplier, before + quotient * multiplier
    return most


def angles():
    step = pi / 256
    item("π", "const PI: Extended", extended(pi))
    item("256 / π", "const STEPS_IN_A_RADIAN: Extended", extended(1 / step))
    item("180 / π", "const DEGREES_IN_A_RADIAN: Extended", extended(180 / pi))
    item("π / 180", "const RADIANS_IN_A_DEGREE: Extended", extended(pi / 180))
    words, leading_zeros = 134, 192
    bits = 128 * words - leading_zeros
    with mp.workprec(bits + 100):
        inverse_turn = int(mpmath.floor(ldexp(1 / (2 * pi), bits)))
    assert closest_to_a_right_angle(inverse_turn, bits) < 130
    pieces = [word((inverse_turn >> 128 * k) % (1 << 128)) + "u128.to_be_bytes()" for k in reversed(range(words))]
    table(f"The bits of 1 / 2π, after {leading_zeros} zeros.", "INVERSE_TURN", "[u8; 16]", pieces)
    scaled = lambda value, j: word(fixed(value, 128 - j.bit_length()))
    pairs = [f"({scaled(64 * sin(j * step), j)}, {scaled(cos(j * step), j)})" for j in range(1, 128)]
    table("64 sin a and cos a for a = jπ / 256, from j = 1. Both are halved for each bit of j.", "SINES", "(u128, u128)", pairs)
    root = mpmath.sqrt
    sine, versine = lambda w: 64 * sin(root(w) * step) / root(w), lambda w: (1 - cos(root(w) * step)) / w
    polynomial("64 sin(zπ / 256) / z, for z² in 0..1.", "SINE", sine, 0, 1, True)
    polynomial("(1 - cos(zπ / 256)) / z², for z² in 0..1.", "VERSINE", versine, 0, 1, True)
    table("atan(j / 128)", "ARCTANGENTS", "Extended", [extended(atan(mpf(j) / 128)) for j in range(129)])
    lack = lambda r: 1 - atan(r) / r
    doc = "(1 - atan(r) / r) / w, for w = 2^15 r² in 0..0.51."
    polynomial(doc, "ATAN", lambda w: lack(root(ldexp(w, -15))) / w, 0, 0.51, True)


print("//! Generated by `runtime/scripts/quad_tables.py`. Change that, and not this.\n")
print("use super::extended::Extended;\nuse super::fixed::{Long, Polynomial};")
exponentials()
logarithms()
angles()
