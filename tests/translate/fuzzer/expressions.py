"""Random C expressions over what prelude.h declares.

Each comes with a bound of its magnitude, so that none overflows, leaves a function's domain or indexes outside an
array. A NaN arises only where it is tested for or not chosen.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

VARIABLE_BOUND = 8
FEATURES = ("libm", "float", "branches", "integers", "tables", "helpers", "arrays", "loops", "effects")

# Each is a pattern and its bound. {0} and {1} are any doubles, and {s} is one between -2 and 2.
LIBM = [
    *[(f"{name}({{0}})", 2) for name in ("sin", "cos", "atan", "tanh", "erf", "erfc", "j0", "j1")],
    *[(f"{name}({{s}})", 8) for name in ("exp", "exp2", "expm1", "sinh", "cosh", "asinh")],
    *[(f"{name}(2.5 + {{s}})", 12) for name in ("sqrt", "log", "log2", "log10", "log1p", "cbrt", "tgamma", "lgamma")],
    *[(f"{name}(0.4 * {{s}})", 3) for name in ("tan", "asin", "acos", "atanh")],
    *[(f"{name}(3 * {{s}})", 6) for name in ("floor", "ceil", "trunc", "round", "rint", "nearbyint")],
    *[(f"{name}({{s}}, 2.5 + {{t}})", 5) for name in ("atan2", "hypot", "fmod", "remainder", "fmin", "fmax")],
    ("pow(2.5 + {s}, {t})", 21),
    ("pow({s}, 2)", 4),
    ("pow({s}, 3)", 8),
    ("sqrt(fabs({s}))", 2),
    ("fma({s}, {t}, 0.3)", 5),
    ("copysign({s}, knots[2] + 0.1 + {t})", 2),
    ("sin({s}) * cos({s})", 1),
]
FLOAT = [
    ("(float){s}", 2),
    ("(float){s} * (float){t} + 0.3f", 5),
    ("(float){s} / (3.0f - (float){t})", 2),
    ("sqrtf(fabsf((float){s}))", 2),
    ("fmaxf((float){s}, -(float){t})", 2),
    ("(float){s} < (float){t} ? 0.7f : -(float){t}", 2),
    ("floorf((float){s})", 2),
    ("(int)(3.3f * (float){s})", 7),
    *[(f"{name}((float){{s}})", 8) for name in ("sinf", "expf", "tanhf")],
    ("powf(2.5f + (float){s}, 1.5f)", 10),
    ("ctx->beta * (float){s}", 4),
]
BRANCHES = [
    ("MAX({s}, {t})", 2),
    ("MIN({s}, {t})", 2),
    ("{s} > 0 ? sqrt({s}) : {t}", 2),
    ("{s} > 0.1 ? log({s}) : {t}", 3),
    ("fabs({s}) > 0.25 ? {t} / {s} : 0", 8),
    ("({s} > 0) - ({s} < 0)", 1),
    ("isnan(sqrt({s})) ? 1.25 : {t}", 2),
    ("isfinite(1 / floor({s})) ? {t} : 0.5", 2),
    ("isinf(1 / trunc({s})) ? {t} : 0.5", 2),
    *[(f"log({{s}}) {test} {{t}} ? 0.5 : {{t}}", 2) for test in ("<", "<=", ">", ">=", "!=")],
    ("!(log({s}) < {t}) ? -1.5 : {t}", 2),
    ("fmax(sqrt({s}), {t})", 2),
    ("signbit({s} + 0.1) ? {t} : 1", 2),
]
HELPERS = [
    ("Bump({0})", 2),
    ("Ramp({0})", 2),
    ("ctx->law({0})", 2),
    ("laws[mode]({0})", 2),
    ("Power({s}, dim)", 8),
    ("Power(0.5 * {s}, ctx->count)", 1),
    ("Dot(dim, x, table)", 4),
    ("Dot(ctx->count, x + 1, ctx->heap)", 4),
    ("Dot(dim * dim, x, x + 9)", 4),
    ("Rotate((Vector){{{s}, x[1], {t}}}, x[2]).y", 4),
    ("Mean({s}, x[0], 0.75f, t, dim, {t}, x[1], hidden, 1, x[2], {s})", 2),
]


class Value(NamedTuple):
    text: str
    bound: float


class Array(NamedTuple):
    name: str
    length: int
    bound: float = 2


@dataclass
class Scope:
    """The names that an expression may use. An index is below the limit that comes with it."""

    arrays: list[Array]
    scalars: list[str]
    variables: list[str] = field(default_factory=list)
    integers: list[str] = field(default_factory=list)
    indices: list[tuple[str, int]] = field(default_factory=list)

    def inner(self, *indices: tuple[str, int]) -> "Scope":
        copies = {name: list(getattr(self, name)) for name in ("arrays", "variables", "integers")}
        return replace(self, indices=[*self.indices, *indices], **copies)


class Expressions:
    def __init__(self, seed: int, allowed: list[str]) -> None:
        self.random = random.Random(seed)
        self.features = {name for name in allowed if self.random.random() < (0.2 if name == "float" else 0.45)}
        self.has_fields = self.random.random() < 0.8

    def choose(self, options: list[tuple[str, float, Callable]]) -> Callable:
        """One of those whose features, separated by spaces, this function has, by their weights."""
        usable = [option for option in options if self.features.issuperset(option[0].split())]
        return self.random.choices([option[2] for option in usable], [option[1] for option in usable])[0]

    def element(self, scope: Scope, array: Array) -> str:
        n = array.length
        choices = [str(self.random.randrange(min(n, 10)))]
        if self.has_fields and n > 9 and not scope.indices:
            choices.append(f"uOff[{self.random.randrange(4)}] + {self.random.randrange(2)}")
        for i, limit in scope.indices:
            choices += [i, i, i, f"{limit - 1} - {i}"] * 2 * (limit <= n) + [f"2 * {i} + 1"] * (2 * limit <= n)
            choices += [f"{i} * dim + {j}" for j, other in scope.indices if 3 * limit + other - 3 <= n] * 2
        return f"{array.name}[{self.random.choice(choices)}]"

    def leaf(self, scope: Scope) -> Value:
        kind, pick = self.random.random(), self.random.choice
        if kind < 0.25 and scope.variables:
            return Value(pick(scope.variables), VARIABLE_BOUND)
        if kind < 0.75:
            array = pick(scope.arrays)
            return Value(self.element(scope, array), array.bound)
        if kind < 0.88:
            return Value(pick(scope.scalars), 2)
        return Value(pick(["0.5", "2.0", "1.0", "(-1.0)", "0.125", f"({self.random.uniform(-2, 2):.4f})"]), 2)

    def within(self, scope: Scope, depth: int, bound: float) -> str:
        value = self.double(scope, depth)
        if value.bound <= bound:
            return value.text
        return f"Squash({value.text})" if value.bound > 8 * bound else f"({value.text} * {bound / value.bound - 1e-9})"

    def arithmetic(self, scope: Scope, depth: int) -> Value:
        (a, p), (b, q) = self.double(scope, depth), self.double(scope, depth)
        forms = [(f"{a} + {b}", p + q), (f"{a} - {b}", p + q), (f"{a} * {b}", p * q)] * 3
        forms += [(f"-{a} * {b}", p * q), (f"{a} / (0.5 + fabs({b}))", 2 * p), (f"-{a}", p), (f"{a} / 3", p)]
        return Value(*self.random.choice(forms))

    def pattern(self, patterns: list[tuple[str, int]], scope: Scope, depth: int) -> Value:
        text, bound = self.random.choice(patterns)
        s, t = self.within(scope, depth, 2), self.within(scope, depth - 1, 2)
        return Value(text.format(self.within(scope, depth, 50), s=s, t=t), bound)

    def select(self, scope: Scope, depth: int) -> Value:
        a, b = self.double(scope, depth), self.double(scope, depth)
        return Value(f"{self.condition(scope, depth)} ? {a.text} : {b.text}", max(a.bound, b.bound))

    def lookup(self, scope: Scope, depth: int) -> Value:
        forms = [("knots[{}]", 8), ("table[{}]", 16), ("ctx->heap[{}]", 16), ("ctx->c[{}]", 8), ("x[{}]", 3)]
        forms += [("materials[{}].modulus", 4), ("ctx->materials[{}].density", 4), ("knots[order[{}]]", 8)]
        forms += [("(double)signs[{}]", 8), ("(double)weights[{}]", 8), ("0.5 * materials[{}].law", 4)]
        forms += [("(double)ctx->materials[{}].ratio", 4), *[("laws[{}](x[1])", 4)] * ("helpers" in self.features)]
        text, length = self.random.choice(forms)
        if scope.arrays[-1].name.startswith("w") and self.random.random() < 0.4:
            name, length, bound = scope.arrays[-1]
            return Value(f"{name}[{self.index(scope, depth, length)}]", bound)
        return Value(text.format(self.index(scope, depth, length)), 2)

    def converted(self, scope: Scope, depth: int) -> Value:
        text, bound = self.integer(scope, depth)
        forms = [(f"(double){text}", bound)] * 3 + [(f"ldexp(x[0], {text} % 3)", 8)] * ("libm" in self.features)
        return Value(*self.random.choice([*forms, (f"(double)((unsigned){text} % 7u)", 7)]))

    def double(self, scope: Scope, depth: int) -> Value:
        if depth <= 0 or self.random.random() < 0.12:
            return self.leaf(scope)
        text, bound = self.choose(
            [
                ("", 7, self.arithmetic),
                ("libm", 3, lambda *where: self.pattern(LIBM, *where)),
                ("float", 3, lambda *where: self.pattern(FLOAT, *where)),
                ("branches", 1.2, lambda *where: self.pattern(BRANCHES, *where)),
                ("branches", 1.2, self.select),
                ("helpers", 2, lambda *where: self.pattern(HELPERS, *where)),
                ("integers", 2, self.converted),
                ("tables", 2, self.lookup),
            ]
        )(scope, depth - 1)
        return Value(f"((double)({text}))", bound) if bound <= 1000 else Value(f"Squash({text})", 2)

    def condition(self, scope: Scope, depth: int) -> str:
        kind, pick = self.random.random(), self.random.choice
        relation = pick(["<", "<=", ">", ">=", "<", ">", "==", "!="])
        if kind < 0.2 and depth > 0:
            a, b = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
            return pick([f"({a} && {b})", f"({a} || {b})", f"({a} != {b})", f"(!{a} & {b})"])
        if kind < 0.3:
            known = [f"({i} == {j})" for i, _ in scope.indices for j, _ in scope.indices if i != j]
            return pick(["ctx->flag", "(mode == 2)", "(dim > 2)", "(ctx->mode & 1)", "(hidden > 0)", *known * 3])
        if kind < 0.55 and "integers" in self.features:
            return f"({self.integer(scope, depth).text} {relation} {self.integer(scope, 0).text})"
        return f"({self.double(scope, depth).text} {relation} {pick([self.leaf(scope).text, '0'])})"

    def integer(self, scope: Scope, depth: int) -> Value:
        """One that is promoted to a signed type."""
        pick = self.random.choice
        if depth <= 0:
            s = self.within(scope, 0, 2)
            forms = [f"(int)(3.7 * {s})", f"(Int)floor(2 * {s})", f"(long)({s} * 4)", f"lround(3 * {s})"]
            forms += [f"(int)(unsigned)(4 + 2 * {s})", f"({s} > 0.5)", "ctx->mode", str(self.random.randrange(1, 8))]
            return Value(pick(forms + scope.integers * 3 + [i for i, limit in scope.indices if limit <= 8]), 8)
        (a, p), (b, q) = self.integer(scope, depth - 1), self.integer(scope, depth - 1)
        k = self.random.randrange(2, 8)
        forms = [(f"{a} + {b}", p + q), (f"{a} - {b}", p + q), (f"{a} * {b}", p * q), (f"{a} * {k}", p * k)]
        forms += [(f"{a} {operator} {b}", 2 * max(p, q)) for operator in "&|^"]
        forms += [
            (f"{a} / {k}", p),
            (f"{a} % {k}", k),
            (f"{a} >> {k % 3}", p),
            (f"({a} + {b}) % 2", 1),
            (f"~{a}", p + 1),
        ]
        forms += [(f"{a} / (1 + abs((int){b}))", p), (f"{a} % (dim + ({b} & 3))", 6), (f"1 << ({a} & 3)", 8)]
        forms += [(f"MAX({a}, {b})", max(p, q)), (f"MIN({a}, {k})", max(p, k)), (f"labs({a})", p), (f"-{a}", p)]
        forms += [(f"(int8_t)({a} * 37) / 16", 8), (f"(uint16_t){a} % 5", 5), (f"(unsigned){a} < (unsigned){b}", 1)]
        forms += [(f"(int)((uint32_t){a} * 2654435761u >> 29)", 8), (f"(int)((uint64_t){a} % 11)", 11)]
        text, bound = pick(forms)
        return Value(f"({text})", bound) if bound < 500 else Value(f"(({text}) % 9)", 8)

    def index(self, scope: Scope, depth: int, length: int) -> str:
        """From 0 to length - 1. For the first forms, nothing in the code shows that."""
        forms = [f"(int)({length * 0.249} * (x[{self.random.randrange(2)}] + 2))", f"({self.leaf(scope).text} > 0)"]
        forms += ["(Int)a[0]", "mode"] * (self.has_fields and length >= 4)
        if "integers" in self.features:
            i = self.integer(scope, min(depth, 1)).text
            forms += [f"(unsigned){i} % {length}", f"labs({i}) % {length}", f"MIN(MAX({i}, 0), {length - 1})"]
            forms += [f"({i} & {(1 << length.bit_length() - 1) - 1})"]
        return self.random.choice(forms)
