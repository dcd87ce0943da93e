"""The jobs that tests/run schedules, and how each is run and judged."""

import csv
import ctypes
import math
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree

TESTS = Path(__file__).resolve().parent
CASES = TESTS / "corpus" / "cases.tsv"
PLACES = ("cpu", "emulator", "gpu")
QUICK_GROUPS = ("tensor", "transient", "entries", "plain")  # of the corpus, on one rank; its other cases are long
# Jobs of the place "auto" that are long besides: they install everything, or repeat what a quicker one covers.
LONG = {
    "corpus/tensor/poisson_2d_q4_geom3",
    "corpus/tensor/poisson_3d_q4",
    "corpus/tensor/elas_3d_q2_ex56",
    "examples/helmholtz/cube",
    "ship/tarball",
    "ship/clone",
}
SHIP_CHECKS = (
    "exports",
    "functions",
    "options",
    "scalars",
    "capstone",
    "python",
    "fortran",
    "manual",
    "tarball",
    "clone",
)
NARROW_CASES = "-cases elastic,curls_plane -mat_ceedgen_backend cpu"
SMALL_POISSON = ["-dm_plex_box_faces", "3,2,2", "-petscspace_degree", "3"]

# program/job, ranks, options, and a bound on the L2 error a little above the discretisation's
EXAMPLES = [
    ("poisson/plugin", 2, "-dm_plex_box_faces 4,3,3 -dll_append PLUGIN -mat_type ceedgen -mat_ceedgen_strict", 2e-4),
    ("helmholtz/square", 1, "-dm_plex_box_faces 4,4 -mat_ceedgen_strict", 2e-5),
    ("helmholtz/cube", 2, "-dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -degree 3 -mat_ceedgen_strict", 7e-4),
    (
        "hyperelasticity/patch-test",
        1,
        f"-dm_plex_filename {TESTS.parent}/examples/meshes/twisted-beam.msh -patch_test -petscspace_degree 1"
        " -dll_append PLUGIN -mat_type ceedgen -mat_ceedgen_strict -pc_type ceedpmg",
        1e-7,
    ),
    ("stokes/fieldsplit", 2, "-dll_append PLUGIN -mat_type ceedgen -fieldsplit_velocity_pc_type ceedpmg", 4.3e-3),
]

# program/job, ranks, places, options, the two values of {} (the second halves the cells), and the order of the L2 error
BOX = "-dm_plex_box_faces 3,2,3 -dm_refine {}"
BEAM = f"-dm_plex_filename {TESTS.parent}/examples/meshes/twisted-beam.msh -dm_refine {{}}"
TETRAHEDRA = "-dm_plex_reference_cell_domain -dm_plex_cell tetrahedron -dm_refine {}"
CONVERGENCE = [
    ("laplace/square", 1, "cpu,emulator*,gpu", "-pc_type jacobi -ksp_rtol 1e-10 -dm_refine {}", (1, 2), 4),
    ("laplace/cube", 2, "cpu*,gpu", f"-dm_plex_dim 3 -ksp_rtol 1e-10 {BOX}", (0, 1), 4),
    ("arrays/square", 2, "cpu,emulator*,gpu", "-degree 2 -cells {}", (5, 10), 3),
    ("bps/bp1", 1, "cpu*,gpu", f"-problem bp1 -degree 2 {BOX}", (1, 2), 3),
    ("bps/bp2", 1, "cpu*,gpu", f"-problem bp2 -degree 3 -geometry stored {BOX}", (0, 1), 4),
    ("bps/bp3", 1, "cpu,gpu", f"-problem bp3 -degree 2 -geometry stored {BEAM}", (0, 1), 3),
    ("bps/bp4", 2, "cpu*,gpu", f"-problem bp4 -degree 3 -pc_type ceedpmg {BOX}", (0, 1), 4),
    ("bps/bp5", 1, "cpu*,gpu", f"-problem bp5 -degree 4 {BOX}", (0, 1), 5),
    ("bps/bp6", 1, "cpu*,gpu", f"-problem bp6 -degree 2 -geometry stored {BOX}", (0, 1), 3),
    # only the exact Jacobian converges in so few steps
    ("neohookean/box", 1, "cpu,gpu", f"-snes_max_it 3 {BOX}", (0, 1), 3),
    ("neohookean/beam", 2, "cpu*,gpu", f"-snes_max_it 3 {BEAM}", (0, 1), 3),
    ("maxwell/tetrahedra", 1, "cpu,gpu", TETRAHEDRA, (2, 3), 1),
    ("maxwell/beam", 1, "cpu*,gpu", f"-degree 2 {BEAM}", (0, 1), 2),
    ("maxwell/hdiv-tetrahedra", 2, "cpu*,gpu", f"-hdiv -degree 2 {TETRAHEDRA}", (1, 2), 2),
    ("maxwell/triangles", 1, "cpu*,gpu", "-dm_plex_filename MESHES/square.msh -dm_refine {}", (0, 1), 1),
    ("maxwell/hdiv-quadrilaterals", 1, "cpu*,gpu", "-hdiv -degree 3 -dm_refine {}", (0, 1), 3),
    ("projection/square", 2, "cpu,emulator*,gpu", "-dm_refine {}", (2, 3), 3),
    ("mpm/newton", 2, "cpu,gpu", "-dm_plex_box_faces 8,8 -snes_max_it 3 -dm_refine {}", (0, 1), 2),
    ("mpm/multigrid", 1, "cpu*,emulator*,gpu", "-dm_plex_box_faces 8,8 -pc_type ceedpmg -dm_refine {}", (0, 1), 2),
]

# job, ranks, the options of maxwell, and two values of {}
FLAT = [
    ("tetrahedra", 1, TETRAHEDRA, (3, 4)),
    ("quadrilaterals", 4, "-degree 5 -dm_refine {}", (2, 4)),
    ("hexahedra", 4, f"-dm_plex_dim 3 -degree 3 {BOX}", (1, 2)),
    ("hdiv-hexahedra", 4, f"-dm_plex_dim 3 -hdiv -degree 4 {BOX}", (0, 1)),
    ("hdiv-beam", 2, f"-hdiv -degree 2 {BEAM}", (0, 1)),
]

# Open MPI refuses to run as root or on more ranks than cores, and would pin concurrent jobs to the same core.
# MPICH would spin through its time slice where two ranks meet on a core, and in its shared-memory collectives it does
# so whatever it is told: each reduction then takes 14 ms, and a short run ends in a timeout.
ENVIRONMENT = {
    "MPIR_CVAR_DEVICE_COLLECTIVES": "none",
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


@dataclass(frozen=True)
class Job:
    name: str
    place: str
    ranks: int
    action: Callable[[], object]
    long: bool = False


@dataclass
class Setting:
    """What a place adds to a run."""

    options: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)


@cache
def has_gpu() -> bool:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    count = ctypes.c_int(0)
    return driver.cuInit(0) == 0 and driver.cuDeviceGetCount(ctypes.byref(count)) == 0 and count.value > 0


@cache
def has_cuda_petsc(program: Path) -> bool:
    return "libcudart" in subprocess.run(["ldd", str(program)], capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Runner:
    build: Path
    meshes: Path
    mpiexec: str
    nvrtc: str
    limit: float
    memory_options: tuple[str, ...]

    @property
    def plugin(self) -> Path:
        return self.build / "lib" / "libceedgen.so"

    def execute(self, command: list[str], environment: dict[str, str], limit: float) -> str:
        """Run a command in an empty folder, and return all that it printed."""
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                ["timeout", "--foreground", "--kill-after=5", str(limit), *command],
                cwd=folder,
                env={**ENVIRONMENT, "CEEDGEN_CACHE_DIR": str(self.build / "cache"), **os.environ, **environment},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            )
        leaked = re.search(r"^\[ *\d+\] *\d+ bytes \w+\(\)", done.stdout, re.M)
        if done.returncode or leaked:
            reasons = {0: "-malloc_dump reports a leak", 124: f"no end after {limit:g} s"}
            shown = shlex.join([*(f"{name}={value}" for name, value in environment.items()), *command])
            lines = done.stdout.splitlines()
            excerpt = lines if len(lines) <= 50 else [*lines[:25], "...", *lines[-25:]]
            raise Failed("\n".join([reasons.get(done.returncode, f"exit {done.returncode}"), f"$ {shown}", *excerpt]))
        return re.sub(r"ceedgen: waiting for kernels to compile.*\n", "", done.stdout)  # that depends on the load

    def launch(self, program: Path, ranks: int, setting: Setting) -> str:
        options = [w.replace("MESHES", str(self.meshes)).replace("PLUGIN", str(self.plugin)) for w in setting.options]
        command = [*shlex.split(self.mpiexec), "-n", str(ranks), str(program), *options, *self.memory_options]
        return self.execute(command, setting.environment, self.limit)

    def setting(self, place: str, program: Path) -> Setting:
        if place == "cpu":
            return Setting(["-mat_ceedgen_backend", "cpu"])
        cuda = ["-mat_ceedgen_backend", "cuda"]
        if place == "gpu":
            if not has_gpu():
                raise Skipped("no GPU")
            vectors = ["-dm_vec_type", "cuda", "-use_gpu_aware_mpi", "0"]
            return Setting(cuda + vectors if has_cuda_petsc(program) else cuda)
        if has_cuda_petsc(program):
            raise Skipped("the emulator needs a PETSc without CUDA")
        libraries = {
            "CEEDGEN_CUDA_DRIVER": str(self.build / "emulator" / "libdriver.so"),
            "CEEDGEN_NVRTC": str(self.build / "emulator" / "libnvrtc.so"),
        }
        if self.nvrtc:
            libraries["CEEDGEN_EMULATOR_NVRTC"] = self.nvrtc
        return Setting(cuda, libraries)

    def test_program(self, name: str, ranks: int, options: list[str], place: str) -> None:
        program = self.build / "tests" / name
        setting = self.setting(place, program)
        self.launch(program, ranks, Setting(options + setting.options, setting.environment))

    def narrow_vectors(self, flag: str) -> None:
        if platform.machine() != "x86_64":
            raise Skipped(f"{flag} is a flag of x86")
        flags = {"CEEDGEN_CFLAGS": f"{os.environ.get('CEEDGEN_CFLAGS', '')} {flag}"}
        self.launch(self.build / "tests/ds/forms", 1, Setting(NARROW_CASES.split(), flags))

    def corpus_case(self, name: str) -> None:
        command = [sys.executable, str(CASES.with_name("compare")), str(CASES), "--match", f"^{name}$"]
        command += ["--programs", str(self.build / "tutorials"), "--plugin", str(self.plugin)]
        command += ["--meshes", str(self.meshes), "--mpiexec", self.mpiexec, "--limit", str(self.limit)]
        if skip := re.search(r"^SKIP \S+ (.*)", self.execute(command, {}, 3 * self.limit), re.M):
            raise Skipped(skip[1])

    def error(self, name: str, ranks: int, setting: Setting) -> float:
        output = self.launch(self.build / "bin" / name, ranks, setting)
        if not (line := re.search(r"^L2 error: (\S+)", output, re.M)):
            raise Failed(f"no L2 error\n{output}")
        return float(line[1])

    def example(self, name: str, ranks: int, options: str, bound: float) -> None:
        if not (error := self.error(name, ranks, Setting(options.split()))) < bound:
            raise Failed(f"the L2 error is {error:g}, not below {bound:g}, with {options}")

    def convergence(self, name: str, ranks: int, meshes: list[str], order: int, place: str) -> None:
        setting = self.setting(place, self.build / "bin" / name)
        coarse, fine = (self.error(name, ranks, replace(setting, options=m.split() + setting.options)) for m in meshes)
        if not 2 ** (order - 0.25) * fine < coarse < 2 ** (order + 0.5) * fine:
            raise Failed(f"the L2 error goes from {coarse:g} to {fine:g}, which is not order {order}, with {meshes[1]}")

    def modes(self) -> None:
        """Matrix-free, the frequencies are AIJ's with a direct solver, and the first is near that of a slender beam."""
        if not (program := self.build / "bin" / "modes").exists():
            raise Skipped("no SLEPc")
        direct = "-eps_type krylovschur -eps_target 0 -eps_target_magnitude -st_type sinvert -st_pc_type cholesky"
        ours = "-dll_append PLUGIN -mat_type ceedgen -mat_ceedgen_strict -st_pc_type ceedpmg"
        outputs = [self.launch(program, ranks, Setting(options.split())) for ranks, options in ((1, direct), (2, ours))]
        expected, found = ([float(hertz) for hertz in re.findall(r"(\S+) Hz", output)] for output in outputs)
        beam = 1.8751**2 / (2 * math.pi) * 0.1 * math.sqrt(210e9 / 12 / 7850)
        if len(found) != 3 or not all(math.isclose(a, b, rel_tol=1e-4) for a, b in zip(found, expected, strict=True)):
            raise Failed(f"the frequencies are {found}, and not {expected}")
        if not math.isclose(found[0], beam, rel_tol=0.03):
            raise Failed(f"the first frequency is {found[0]}, and a slender beam's {beam}")

    def cavity(self, ranks: int, degree: int, bound: float) -> None:
        """Each of the four lowest resonances is found, and nothing else."""
        output = self.launch(self.build / "bin" / "cavity", ranks, Setting(["-degree", str(degree)]))
        exact = [2.404826, math.hypot(1.841184, math.pi), 3.831706, math.hypot(2.404826, math.pi)]
        found = [float(k) for k in re.findall(r"k = (\S+),", output)]
        for ks, others in ((exact, found), (found, exact)):
            if not all(any(math.isclose(k, other, rel_tol=bound) for other in others) for k in ks):
                raise Failed(f"the resonances are {found}, and not {exact}")

    def flat(self, ranks: int, meshes: list[str]) -> None:
        """The maxwell example takes few iterations with ceedpmg, and hardly more on a finer mesh."""
        solver = "-pc_type ceedpmg -ksp_rtol 1e-8 -ksp_converged_reason "
        outputs = [self.launch(self.build / "bin" / "maxwell", ranks, Setting((solver + m).split())) for m in meshes]
        coarse, fine = (int(re.findall(r"CONVERGED_RTOL iterations (\d+)", output)[0]) for output in outputs)
        if fine > min(coarse + 4, 15):
            raise Failed(f"the iterations go from {coarse} to {fine}, with {meshes[1]}")

    def unused(self) -> None:
        """A program that has no PetscDS hears that the option did nothing."""
        options = ["-dll_append", "PLUGIN", "-mat_type", "ceedgen", "-snes_mf"]
        output = self.launch(self.build / "tutorials" / "snes_ex5", 1, Setting(options))
        if "has made nothing matrix-free" not in output:
            raise Failed(f"no warning\n{output}")

    def demo(self) -> None:
        command = [sys.executable, str(TESTS.parent / "examples" / "demo"), "--plugin", str(self.plugin)]
        self.execute([*command, "--program", str(self.build / "bin" / "poisson"), "--", *SMALL_POISSON], {}, self.limit)

    def whole_runs(self) -> None:
        """The script fails by itself if the answers differ. Its times are not looked at."""
        command = [sys.executable, str(TESTS.parent / "examples" / "whole-runs"), "--build", str(self.build)]
        output = self.execute([*command, "--programs", "poisson", "--cells", "2"], {}, self.limit)
        if not re.search(r"^poisson,343,.*,(gamg|jacobi|hypre),", output, re.M):
            raise Failed(f"no row for 343 unknowns with a solver of AIJ's\n{output}")

    def benchmark(self) -> None:
        """The benchmark fails by itself if two codes disagree. Its times are not looked at."""
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "bench.csv"
            options = ["-degrees", "2", "-dofs", "400", "-batches", "1", "-csv", str(table)]
            options += ["-checkout", str(TESTS.parent)]
            self.launch(self.build / "bin" / "bench", 1, Setting(options))
            rows = [line.split(",") for line in table.read_text().splitlines()[1:]]
        ours = {row[0] for row in rows if row[2] == "ceedgen"}
        compared = {row[0] for row in rows if row[2] in ("aij", "ceedgen-stored")}
        if not ours or ours != compared:
            raise Failed(f"ceedgen ran {sorted(ours)}, and AIJ or ceedgen-stored {sorted(compared)}")

    def scaling(self) -> None:
        """A sweep solves its problem, has the halo that the model assumes, and can be plotted. Times are not read."""
        with tempfile.TemporaryDirectory() as folder:

            def script(name: str, *words: str) -> str:
                command = [sys.executable, str(TESTS.parent / "examples" / "scaling" / name), *words]
                return self.execute(command, {}, self.limit)

            table, bench = Path(folder) / "scaling.csv", Path(folder) / "bench.csv"
            options = ["--program", str(self.build / "bin" / "scaling"), "--launcher", f"{self.mpiexec} -n {{ranks}}"]
            options += ["--csv", str(table), "--degree", "2", "--weak", "700", "--strong", "2200", "--"]
            script("run", *options, "-batches", "1", "-dm_plex_check_all", "-malloc_dump")
            script("plot", str(table))
            model = script("model", str(table), "--weak", "700", "--gpus", "2")
            bench.write_text("case,degree,code,dofs,seconds\nbp1,2,ceedgen,729,1e-5\nbp1,3,ceedgen,1000,1e-5\n")
            script("plot-bench", str(bench), "--bandwidth", "10")
            plots = [ElementTree.parse(path).find(".//{*}polyline") for path in Path(folder).glob("*.svg")]
            rows = list(csv.DictReader(table.read_text().splitlines()))
        # cubes of 5 and 7 cells of degree 2 have 9 and 13 free nodes along an edge
        expected = {"weak 1 729 0", "weak 2 1539 81", "independent 2 1458 0", "strong 1 2197 0", "strong 2 2197 169"}
        found = {" ".join(row[name] for name in ("mode", "ranks", "dofs", "ghosts")) for row in rows}
        if found != expected or not all(float(row["error"]) < 1e-5 for row in rows):
            raise Failed(f"the rows are not {sorted(expected)} with errors below 1e-5\n{rows}")
        if "\nweak,1,2,1539,81," not in model:
            raise Failed(f"the model's halo is not the driver's\n{model}")
        if sum(line is not None for line in plots) != 4:
            raise Failed("there are not 4 plots with lines")

    def ship(self, name: str) -> None:
        launcher = "" if "petsc-mpiexec.uni" in self.mpiexec else f"{self.mpiexec} -n 2"
        command = [sys.executable, str(TESTS / "ship/checks.py"), name, str(self.build), launcher]
        if skip := re.search(r"^SKIP (.*)", self.execute(command, {}, 5 * self.limit), re.M):
            raise Skipped(skip[1])

    def fuzz(self, machine: str, options: str) -> None:
        driver = self.build / "fuzzer" / f"{machine}.so"
        if machine == "aarch64":
            need_cross_tools()
        command = [sys.executable, str(TESTS / "translate/fuzzer/run"), str(driver), *options.split()]
        self.execute(command, {}, 5 * self.limit)

    def arm_instructions(self) -> None:
        need_cross_tools()
        emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", "max,sve-default-vector-length=16"]
        self.execute([*emulator, str(self.build / "fuzzer/instructions"), "500"], {}, self.limit)

    def second_run(self) -> None:
        """Two ranks compile each kernel once. Then the cache serves without a compiler, but only its own kernels."""
        options = [*SMALL_POISSON, "-dll_append", "PLUGIN", "-mat_type", "ceedgen", "-mat_ceedgen_backend", "cpu"]
        program = self.build / "bin" / "poisson"
        with tempfile.TemporaryDirectory() as folder:
            cache = {"CEEDGEN_CACHE_DIR": f"{folder}/cache"}
            bare = {**cache, "CEEDGEN_CC": f"{folder}/no-compiler"}
            compiler = Path(folder) / "cc"
            compiler.write_text(f'#!/bin/sh\ncase "$*" in *kernel.c*) echo >>{folder}/calls;; esac\nexec cc "$@"\n')
            compiler.chmod(0o700)
            counted = Setting([*options, "-log_view"], {**cache, "CEEDGEN_CC": str(compiler)})
            first, second = (self.launch(program, 2, counted) for _ in range(2))
            third = self.launch(program, 2, Setting([*options, "-log_view"], bare))
            calls, kernels = len((Path(folder) / "calls").read_text()), len(list(Path(folder).glob("*/*.kernel")))
            try:
                self.launch(program, 1, Setting([*options, "-petscspace_degree", "2"], bare))
                refusal = "none"
            except Failed as failure:
                refusal = str(failure)
        compiled = re.compile(r"^CeedGenCompile\b.*", re.M)
        if not compiled.search(first) or calls != kernels:
            raise Failed(f"the first run called the compiler {calls} times for {kernels} kernels")
        if again := compiled.search(second + third):
            raise Failed(f"a later run compiled again\n{again[0]}")
        if not re.search(r"^CeedGenCPU\b", third, re.M):
            raise Failed(f"no kernel ran without a compiler\n{third}")
        if "To fill the cache" not in refusal:
            raise Failed(f"the error for a kernel that cannot be had is: {refusal}")


def need_cross_tools() -> None:
    if not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")):
        raise Skipped("AArch64 needs aarch64-linux-gnu-gcc and qemu-aarch64")


def postpone() -> None:
    raise Skipped("long, and run only with --long")


def placed_jobs(name: str, ranks: int, places: str, action: Callable[[str], object]) -> Iterator[Job]:
    for word in places.split(","):
        if (place := word.removesuffix("*")) not in PLACES:
            raise Failed(f"{name} has the place {word}, which is none of {', '.join(PLACES)}")
        yield Job(f"{name}/{place}", place, ranks, partial(action, place), long=word != place)


def program_jobs(runner: Runner, source: Path) -> Iterator[Job]:
    program = f"{source.parent.name}/{source.stem}"
    comments = re.findall(r"^// run:(.*(?:\n//(?! run:).*)*)", source.read_text(), re.M)
    if not comments:
        raise Failed(f"{source} has no `// run:` comment")
    for comment in comments:
        if not (parts := re.fullmatch(r" +([a-z][a-z0-9-]*) +([1-9]\d*) +(\S+)(.*)", comment.replace("\n//", " "))):
            raise Failed(f"{source}: `// run:{comment}` is not NAME RANKS PLACES OPTIONS, with a NAME like empty-rank")
        if "run:" in comment:
            raise Failed(f"{source}: clang-format has joined two `// run:` comments; part them, and shorten the first")
        action = partial(runner.test_program, program, int(parts[2]), shlex.split(parts[4]))
        yield from placed_jobs(f"{program}/{parts[1]}", int(parts[2]), parts[3], action)


def convergence_jobs(runner: Runner) -> Iterator[Job]:
    for name, ranks, places, options, sizes, order in CONVERGENCE:
        action = partial(runner.convergence, name.split("/")[0], ranks, [options.format(n) for n in sizes], order)
        yield from placed_jobs(f"examples/{name}", ranks, places, action)


def all_jobs(runner: Runner) -> list[Job]:
    jobs = [replace(job, long=job.long or job.name in LONG) for job in find_jobs(runner)]
    if repeated := [name for name, count in Counter(job.name for job in jobs).items() if count > 1]:
        raise Failed(f"Several jobs are called {', '.join(repeated)}")
    return jobs


def find_jobs(runner: Runner) -> Iterator[Job]:
    for source in sorted(TESTS.glob("*/*.c")):
        if source.parent.name not in ("support", "emulator"):
            yield from program_jobs(runner, source)
    for line in CASES.read_text().splitlines():
        if not line.startswith("#"):
            name, _, ranks, group, _ = line.split("\t")
            long = ranks != "1" or group not in QUICK_GROUPS
            yield Job(f"corpus/{group}/{name}", "auto", int(ranks), partial(runner.corpus_case, name), long)
    for name, count, options, bound in EXAMPLES:
        yield Job(f"examples/{name}", "auto", count, partial(runner.example, name.split("/")[0], count, options, bound))
    yield from convergence_jobs(runner)
    for bits, flag in ((256, "-mno-avx512f"), (128, "-mno-avx")):
        yield Job(
            f"ds/forms/vectors-of-{bits}-bits/cpu", "cpu", 1, partial(runner.narrow_vectors, flag), long=bits == 128
        )
    yield Job("examples/demo", "auto", 1, runner.demo)
    yield Job("examples/modes", "auto", 2, runner.modes)
    yield Job("examples/cavity/quadratic", "auto", 1, partial(runner.cavity, 1, 2, 6e-3))
    yield Job("examples/cavity/cubic", "auto", 2, partial(runner.cavity, 2, 3, 1e-4), long=True)
    for name, count, options, sizes in FLAT:
        meshes = [options.format(size) for size in sizes]
        yield Job(f"examples/maxwell/flat-{name}", "auto", count, partial(runner.flat, count, meshes), long=True)
    yield Job("examples/whole-runs", "auto", 1, runner.whole_runs)
    yield Job("examples/bench", "auto", 1, runner.benchmark)
    yield Job("examples/scaling", "auto", 2, runner.scaling)
    yield Job("plugin/unused", "auto", 1, runner.unused)
    yield Job("jit/second-run", "auto", 2, runner.second_run)
    for machine, options in (("host", "--count 10"), ("aarch64", "--cross --count 6 --levels O0,O2,native")):
        yield Job(f"translate/fuzz/{machine}", "auto", 1, partial(runner.fuzz, machine, options))
    yield Job("translate/fuzz/aarch64-instructions", "auto", 1, runner.arm_instructions)
    for name in SHIP_CHECKS:
        yield Job(f"ship/{name}", "auto", 1, partial(runner.ship, name))
