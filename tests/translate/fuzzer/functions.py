"""Random C functions with the signatures of a PetscDS. A function follows from its seed."""

from expressions import VARIABLE_BOUND, Array, Expressions, Scope

LENGTH = 36  # FUZZ_LENGTH


class Function(Expressions):
    def __init__(self, seed: int, allowed: list[str]) -> None:
        super().__init__(seed, allowed)
        self.name, self.names = f"f{seed}", 0
        self.signature = self.random.choice(["RESIDUAL", "JACOBIAN"]) if self.has_fields else "CONDITION"
        self.leave = "return;" if self.has_fields else "return 0;"

    def fresh(self, letter: str) -> str:
        self.names += 1
        return f"{letter}{self.names}"

    def value(self, scope: Scope, depth: int = 2) -> str:
        return self.within(scope, self.random.randint(min(depth, 1), depth), VARIABLE_BOUND)

    def block(self, scope: Scope, depth: int, most: int = 2) -> str:
        inner = scope.inner()
        return "".join(self.statement(inner, depth - 1) for _ in range(self.random.randint(1, most)))

    def assignment(self, scope: Scope, _: int) -> str:
        return f"{self.random.choice(scope.variables)} = {self.value(scope, 3 - bool(scope.indices))};\n"

    def output(self, scope: Scope, _: int) -> str:
        operator = self.random.choice(["=", "+=", "+=", "-="])
        return f"{self.element(scope, Array('f', LENGTH))} {operator} {self.value(scope)};\n"

    def integer_variable(self, scope: Scope, _: int) -> str:
        name, kind = self.fresh("n"), self.random.choice(["int", "Int", "long", "short"])
        text = f"const {kind} {name} = {self.integer(scope, 2).text} % 9;\n"
        scope.integers.append(name)
        return text

    def branch(self, scope: Scope, depth: int) -> str:
        text = f"if ({self.condition(scope, 1)}) {{\n{self.block(scope, depth)}"
        ending = self.random.random()
        if ending < 0.12:
            return f"{text}{self.leave}\n}}\n"
        return f"{text}}}\n" if ending < 0.5 else f"{text}}} else {{\n{self.block(scope, depth)}}}\n"

    def switch(self, scope: Scope, _: int) -> str:
        count = self.random.randint(3, 8)
        text = f"switch ({self.index(scope, 1, count + 1)}) {{\n"
        target, constants = self.random.choice(scope.variables), self.random.random() < 0.3
        for k in range(count):
            action = f"{target} = {self.random.uniform(-2, 2):.3f};\n" if constants else self.block(scope, 0, 1)
            text += f"case {k}: {{\n{action}}}{' break;' * (constants or self.random.random() < 0.85)}\n"
        return f"{text}default: {target} = 0.25;\n}}\n"

    def trip_count(self, scope: Scope) -> tuple[str, int]:
        n = self.random.choice([2, 3, 4, 5, 8, 9, 12, 16])
        long = [("dim * dim", 9), ("ctx->count", 8), (str(n), n), (str(n), n)]
        return self.random.choice([("dim", 3), ("dim", 3), ("2", 2)] + long * (not scope.indices))

    def counted_loop(self, scope: Scope, depth: int) -> str:
        (count, limit), i = self.trip_count(scope), self.fresh("i")
        forms = [f"Int {i} = 0; {i} < {count}; ++{i}"] * 4 + [f"int {i} = {count} - 1; {i} >= 0; {i}--"]
        return f"for ({self.random.choice(forms)}) {{\n{self.block(scope.inner((i, limit)), depth - (limit > 4))}}}\n"

    def vector_loop(self, scope: Scope, _: int) -> str:
        """One that compilers vectorise."""
        (count, limit), i, j = self.trip_count(scope), self.fresh("i"), self.fresh("j")
        head, target = f"for (Int {i} = 0; {i} < {count}; ++{i})", self.random.choice(scope.variables)
        p, q, r = (self.random.choice([a.name for a in scope.arrays if a.length == LENGTH]) for _ in range(3))
        s, square = self.leaf(scope).text, f"for (Int {i} = 0; {i} < dim; ++{i}) for (Int {j} = 0; {j} < dim; ++{j})"
        cube = f"{square} for (Int k = 0; k < dim; ++k)"
        forms = [
            ("", f"{head} f[{i}] += {s} * {p}[{i}] - {q}[{i} + 1] * {r}[{limit} - {i}];"),
            ("", f"{head} f[{i}] = {self.value(scope.inner((i, limit)))};"),
            ("", f"{head} {{ f[2 * {i}] = {p}[2 * {i} + 1] - {s}; f[2 * {i} + 1] = {p}[2 * {i}] + {q}[{i}]; }}"),
            ("", f"{head} f[{i}] = fabs({p}[{i}]) / (3 + {q}[2 * {i}]);"),
            ("", f"{target} = 0; {head} {target} += {p}[{i}] * {q}[{i}]; {target} /= 8;"),
            ("", f"{square} f[{i} * dim + {j}] += {s} * ({p}[{i} * dim + {j}] + {p}[{j} * dim + {i}]);"),
            (
                "",
                f"{cube} f[{i} * dim + {j}] += {p}[{i} * dim + k] * {q}[k * dim + {j}];",
            ),
            ("", f"{square} f[{i} * dim + {j}] += ({i} == {j}) * {s};"),
            ("", f"{head} f[{i}] += {i} * {p}[{i}];"),
            ("branches", f"{head} f[{i}] = {p}[{i}] > {q}[{i}] ? {r}[{i}] : {s};"),
            ("branches", f"{head} if ({p}[{i}] < 0) f[{i}] += {q}[{i}];"),
            ("branches", f"{head} {target} = MAX({target}, fabs({p}[{i}]));"),
            ("integers", f"{head} f[{i}] += (int)(3 * {p}[{i}]) % 2;"),
            ("integers", f"{{ int n = 0; {head} n += {p}[{i}] > 0; {target} = 0.5 * n; }}"),
            ("float", f"{head} f[{i}] += (float){p}[{i}] * weights[{i} % 8] + (float){q}[{i}];"),
            ("tables", f"{head} f[{i}] -= {p}[order[{i} & 7]] * table[{i}];"),
        ]
        return self.random.choice([text for needs, text in forms if not needs or needs in self.features]) + "\n"

    def local_array(self, scope: Scope, _: int) -> str:
        name, i, n = self.fresh("w"), self.fresh("i"), self.random.choice([3, 4, 6, 9, 16])
        size = self.random.choice([str(n), f"{n - 2} + dim", f"{n} + ctx->count"])
        kind = "float" if "float" in self.features and self.random.random() < 0.5 else "double"
        fill = f"for (int {i} = 0; {i} < {n}; {i}++) {name}[{i}] = {self.value(scope.inner((i, n)), 1)};"
        forms = [fill, f"memset({name}, 0, sizeof({name})); {name}[dim - 1] = {self.value(scope, 1)};"]
        forms += [f"memcpy({name}, {source}, {n} * sizeof(double));" for source in ("x", "table") if kind == "double"]
        text = f"{kind} {name}[{size}];\n{self.random.choice(forms)}\n"
        if "tables" in self.features and self.random.random() < 0.3:
            text += f"{name}[{self.index(scope, 1, n)}] = {self.value(scope, 1)};\n"
        if kind == "double" and self.random.random() < 0.3:
            text += f"memmove({name} + 1, {name}, (dim - 1) * sizeof(double));\nmemcpy(f + 9, {name}, dim * 8);\n"
        scope.arrays.append(Array(name, n, VARIABLE_BOUND))
        return f"{text}f[{self.random.randrange(9)}] += {name}[{self.random.randrange(n)}] * {name}[dim - 1];\n"

    def call(self, scope: Scope, _: int) -> str:
        v, w = self.random.sample(scope.variables, 2)
        forms = [f"Split({self.value(scope, 1)}, &{v}, &{w});"]
        forms += [f"{{ Vector r = Rotate((Vector){{{v}, {w}, t}}, x[0]); {v} = r.x / 2; {w} = r.z; f[1] += r.y; }}"]
        forms += [f"{{ Material m = ctx->materials[mode]; {v} = m.law > 1 ? m.density : m.modulus * x[0]; }}"]
        return self.random.choice(forms) + "\n"

    def data_loop(self, scope: Scope, depth: int) -> str:
        """Its length depends on the point."""
        v, k, s = self.random.choice(scope.variables), self.fresh("k"), self.within(scope, 1, 2)
        body, stop = self.block(scope, min(depth - 1, 1) + 1, 1), self.condition(scope, 0)
        forms = [
            f"double c = 2.5 + {s}, y = c; while (fabs(y * y - c) > 1e-12) y = 0.5 * (y + c / y); {v} = y;",
            f"double c = {s}, y = 0; for (int {k} = 0; {k} < 30; {k}++) {{ double r = y * y * y + 2 * y - c;"
            f" if (fabs(r) < 1e-12) break; y -= r / (3 * y * y + 2); }} {v} = y;",
            f"double y = 9 * {s}; int {k} = 0; do {{ y *= 0.5; {k}++; }} while (fabs(y) > 0.3); {v} = y + {k};",
            f"const int n = (int)(2 * {s} + 3); for (int {k} = 0; {k} < n; {k}++) {{\n{body}}}",
            f"for (double y = {s}; y < 2; y += 0.75) {{ if ({stop}) continue;\n{body}}}",
            f"double y = {s}; int {k} = 0; while ({k} < 6 && y > knots[{k} + 1]) {k}++;"
            f" {v} = table[{k}] + (y - knots[{k}]) * table[{k} + 1];",
            f"double y = {s}, term = 1, sum = 0; for (int {k} = 1; fabs(term) > 1e-13; {k}++)"
            f" {{ sum += term; term *= y / {k}; }} {v} = sum;",
        ]
        return f"{{\n{self.random.choice(forms)}\n}}\n"

    def effect(self, scope: Scope, _: int) -> str:
        action = "fuzzSideEffects++;" if self.has_fields else "return 63;"
        return f"if ({self.element(scope, scope.arrays[0])} > 1.4) {action}\n"

    def statement(self, scope: Scope, depth: int) -> str:
        simple = [("", 3, self.assignment), ("", 3, self.output), ("integers", 1, self.integer_variable)]
        simple += [("helpers", 0.7, self.call), ("effects", 0.15, self.effect)]
        compound = [("", 2.5, self.counted_loop), ("branches", 3, self.branch), ("branches integers", 1.5, self.switch)]
        compound += [("", 2.5, self.vector_loop), ("arrays", 2.5, self.local_array), ("loops", 2, self.data_loop)]
        return self.choose(simple + compound * (depth > 0))(scope, depth)

    def text(self) -> str:
        names = ["x", "u", "u", "u_x", "u_x", "u_t", "a_x"] if self.has_fields else ["x", "x"]
        arrays = [Array(name, LENGTH) for name in names] + [Array("constants", 8)] * self.has_fields
        arrays += [self.random.choice([Array("table", 16), Array("ctx->heap", 16), Array("ctx->c", 8)])]
        scalars = ["t", "exported", "hidden", "ctx->alpha"] + ["shift"] * (self.signature == "JACOBIAN")
        scope = Scope(arrays, scalars)
        text = f"{'void' if self.has_fields else 'int'} {self.name}({self.signature})\n{{\n"
        text += f"const Context *ctx = {'user' if self.has_fields else 'context'};\n"
        for k in range(3):
            text += f"double v{k} = {self.value(scope, 1)};\n"
            scope.variables.append(f"v{k}")
        text += "".join(self.statement(scope, 2) for _ in range(self.random.randint(2, 5)))
        return f"{text}f[33] += v0, f[34] += v1, f[35] += v2;\n{self.leave}\n}}\n"

    def row(self) -> str:
        dim, uses_float = self.random.randint(2, 3), int("float" in self.features)
        return f'{{"{self.name}", (void (*)(void)){self.name}, FUZZ_{self.signature}, {dim}, {uses_float}}},\n'


def source(seeds: range, allowed: list[str]) -> str:
    functions = [Function(seed, allowed) for seed in seeds]
    texts, rows = "\n".join(f.text() for f in functions), "".join(f.row() for f in functions)
    return f'#include "prelude.h"\n\n{texts}\nconst FuzzCase fuzzCases[] = {{\n{rows}{{0}}}};\n'
