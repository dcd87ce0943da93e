"""What a package must get right. tests/run calls this in an empty folder, as: checks.py CHECK BUILD LAUNCHER."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SMALL = ["-dm_plex_box_faces", "3,2,2", "-petscspace_degree", "3"]
WATCHED = ["-mat_ceedgen_strict", "-log_view"]


@dataclass(frozen=True)
class Build:
    folder: Path
    mpiexec: list[str]

    @property
    def plugin(self) -> Path:
        return self.folder / "lib" / "libceedgen.so"

    def petsc(self, name: str) -> str:
        return re.findall(rf"^PETSC_{name} +:= (.*)", (self.folder / "petsc-found.mk").read_text(), re.M)[0]

    @property
    def capstone_notices(self) -> list[Path]:
        """None unless it is the pinned Capstone, which is linked in."""
        line = re.findall(r"^CAPSTONE_NOTICES +:=(.*)", (self.folder / "capstone-found.mk").read_text(), re.M)[0]
        return [Path(word) for word in line.split()]


def expect(condition: object, message: str) -> None:
    if not condition:
        sys.exit(message)


def skip(reason: str) -> None:
    print("SKIP", reason)
    sys.exit(0)


def attempt(*words: object, **environment: str) -> subprocess.CompletedProcess[str]:
    environment = {**os.environ, "MAKEFLAGS": "", **environment}
    return subprocess.run(
        list(map(str, words)), env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def run(*words: object, **environment: str) -> str:
    done = attempt(*words, **environment)
    expect(not done.returncode, f"exit {done.returncode} from {shlex.join(done.args)}\n{done.stdout}")
    return done.stdout


def expect_solved(output: str, bound: float) -> None:
    """By ceedgen's kernels, in a run with the options WATCHED."""
    expect(re.search(r"^CeedGen(CPU|CUDA) +[1-9]", output, re.M), f"no kernel ran\n{output}")
    expect(l2_error(output) < bound, f"the L2 error is not below {bound:g}\n{output}")


def l2_error(output: str) -> float:
    return float(re.findall(r"^L2 error: (\S+)", output, re.M)[0])


def exports(build: Build) -> None:
    headers = "".join(path.read_text() for path in SOURCE.glob("include/*.h"))
    declared = {*re.findall(r"^PETSC_EXTERN [^(;]*?(\w+)[(;]", headers, re.M), "PetscDLLibraryRegister_ceedgen"}
    symbols = {line.split()[-1] for line in run("nm", "-D", "--defined-only", build.plugin).splitlines()}
    symbols -= {"_init", "_fini", "_end", "_edata", "__bss_start"}  # some linkers' own
    expect(symbols == declared, f"exported or declared, but not both: {sorted(symbols ^ declared)}")


def functions(build: Build) -> None:
    """A program in C or C++ that links no libm holds a copy of its function, and one without PETSc needs no ceedgen."""
    Path("sine.h").write_text(
        "#include <ceedgenpointwise.h>\n"
        "CEEDGEN_FUNCTION(Sine)(const double *scale, const long Q, const double *const *in, double *const *out)\n"
        "{ for (int i = 0; i < Q; i++) out[0][i] = *scale * sin(in[0][i]); return 0; }\n"
    )
    main = "int main(int n, char **v) { double x = n, y; const double *in = &x; double *out = &y; (void)v; %s }\n"
    Path("alone.c").write_text('#include "sine.h"\n' + main % "Sine(&x, 1, &in, &out); return fabs(y - 0.84) > 0.01;")
    Path("linked.c").write_text(
        '#include "sine.h"\n#include <ceedgen.h>\nstatic struct CeedGenHostFunction *seen;\n'
        "void CeedGenHostFunctionRegister(struct CeedGenHostFunction *f, int add) { if (add) seen = f; }\n"
        + main
        % "PetscBool on; seen->ceedgen_call(&x, 1, &in, &out); return PetscInitialized(&on) || y < 0.8;"
    )
    strict = ["-O1", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include", "-Wl,--as-needed"]
    libraries = [word for word in shlex.split(build.petsc("LIBS")) if word != "-lm"]
    has_cxx = "PETSC_HAVE_CXX " in (build.folder / "petscmacros.h").read_text() and shutil.which("c++")
    for language in ("c", "c++") if has_cxx else ("c",):
        run("cc", *strict, "-x", language, "alone.c", "-lm", "-o", "alone")
        run("./alone")
        petsc = [*shlex.split(build.petsc("INCLUDES")), "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *libraries]
        run(*shlex.split(build.petsc("CC")), *strict, "-x", language, "linked.c", *petsc, "-o", "linked")
        run("./linked")


def options(build: Build) -> None:
    """-help has each option that the source spells out."""
    text = "".join(path.read_text() for path in SOURCE.glob("src/*/*.[ch]"))
    names = set(re.findall(r'"(-(?:[a-z]+_)?ceed\w*)"', text))
    names |= {f"-ceedgen_tune_{name}" for name in re.findall(r'Tune\("-(\w+)"', text)}
    expect(len(names) > 10, f"only {names} were found in the source")
    solver = shlex.split("-dm_plex_dim 1 -dm_plex_box_faces 3 -petscspace_degree 1 -mat_type ceedgen -pc_type ceedpmg")
    output = run(build.folder / "bin" / "poisson", "-dll_append", build.plugin, *solver, "-help")
    missing = names - set(re.findall(r"^ +(-\w+)", output, re.M))
    expect(not missing, f"-help lacks {sorted(missing)}")


def scalars(build: Build) -> None:
    """Both make and the compiler refuse a PETSc whose configuration has complex or single-precision scalars."""
    root, double = Path(build.petsc("ROOT")), "#define PETSC_USE_REAL_DOUBLE 1"
    shutil.copytree(root / "lib/petsc/conf", "other/lib/petsc/conf")
    Path("other/include").mkdir()
    for other in (f"{double}\n#define PETSC_USE_COMPLEX 1", "#define PETSC_USE_REAL_SINGLE 1"):
        configuration = Path("other/include/petscconf.h").resolve()
        configuration.write_text((root / "include/petscconf.h").read_text().replace(double, other))
        make = ["make", "-C", SOURCE, f"BUILD={Path.cwd()}/build", f"PETSC_DIR={Path.cwd()}/other"]
        compiler = [*shlex.split(build.petsc("CC")), "-include", configuration, *shlex.split(build.petsc("INCLUDES"))]
        for command in (make, [*compiler, "-fsyntax-only", "-x", "c", SOURCE / "src/sys/versions.h"]):
            done = attempt(*command)
            expect(done.returncode and "real, double-precision scalars" in done.stdout, f"{other}\n{done.stdout}")


def capstone(_: Build) -> None:
    """Which one make takes, among stand-ins. PYTHON=false stands for a machine without a network."""
    for name, major, library in (("old", 4, "so"), ("new", 5, "so"), ("named", 5, "a"), ("deps/capstone-5.9", 5, "a")):
        root = Path(name).resolve()
        (root / "include/capstone").mkdir(parents=True)
        (root / "include/capstone/capstone.h").write_text(f"#define CS_API_MAJOR {major}\n")
        (root / "lib").mkdir()
        (root / f"lib/libcapstone.{library}").touch()
        variables = f"libdir={root}/lib\nincludedir={root}/include/capstone\n"
        (root / "capstone.pc").write_text(f"{variables}Name: capstone\nDescription: -\nVersion: {major}.0.2\n")

    def find(named: str, known: str, pinned: str = "5.9") -> str:
        search = {"PKG_CONFIG_PATH": "", "PKG_CONFIG_LIBDIR": known, "CAPSTONE_VERSION": pinned, "PYTHON": "false"}
        done = attempt(SOURCE / "conf/find-capstone", Path("deps").resolve(), CAPSTONE_DIR=named, **search)
        return f"exit {done.returncode} {done.stdout}"

    for output, words in (
        (find("named", "new"), "exit 0 .*/named/include.*--exclude-libs.*/named/lib "),
        (find("", "new"), "exit 0 .*/new/include\n.*-rpath,[^ ]*/new/lib "),
        (find("", "old"), "exit 0 .*/capstone-5.9/include"),
        (find("old", "new"), "exit 1 No Capstone 5"),
        (find("", "old", "5.8"), "exit 1 .*point CAPSTONE_DIR at"),
    ):
        expect(re.match(words, output, re.S), f"this is not like {words}:\n{output}")
    expect([path.name for path in Path("deps").iterdir()] == ["capstone-5.9"], "a failed install left files")


def python(build: Build) -> None:
    root = Path(build.petsc("ROOT"))
    interpreter = root / "bin/python" if (root / "bin/python").exists() else sys.executable
    path = os.pathsep.join(filter(None, [str(root / "lib"), os.environ.get("PYTHONPATH")]))
    if attempt(interpreter, "-c", "import petsc4py", PYTHONPATH=path).returncode:
        skip("no petsc4py")
    program = [*build.mpiexec, interpreter, SOURCE / "examples/reaction.py"]
    expect_solved(run(*program, "-dll_append", build.plugin, *WATCHED, PYTHONPATH=path), 8e-5)


def fortran(build: Build) -> None:
    program = build.folder / "bin" / "reaction"
    if not program.exists():
        skip("no Fortran compiler can read PETSc's modules")
    expect_solved(run(*build.mpiexec, program, "-dll_append", build.plugin, *WATCHED), 8e-5)


def expect_manual(checkout: Path, installed: Path) -> None:
    """Each page is there, and so are the pages and images that it links to."""
    for page in (checkout / "README.md", checkout / "CHANGELOG.md", *checkout.glob("docs/**/*.md")):
        copy = installed / page.relative_to(checkout)
        expect(copy.is_file() and copy.read_bytes() == page.read_bytes(), f"{page} is not installed as {copy}")
        for link in re.findall(r"\]\(([^):#]+\.(?:md|svg|png))[)#]", page.read_text()):
            expect((copy.parent / link).is_file(), f"{copy} links to {link}, which is not installed")


def petsc_dir(build: Build) -> str:
    root = Path(build.petsc("ROOT"))
    in_place = os.environ.get("PETSC_ARCH") == root.name  # a PETSc that was built but not installed
    return f"PETSC_DIR={root.parent if in_place else root}"


def manual(build: Build) -> None:
    """An install of the library that is already built, so that it takes no time."""
    library = Path("build/lib/libceedgen.so").resolve()
    library.parent.mkdir(parents=True)
    library.symlink_to(build.plugin)
    variables = [f"BUILD={library.parents[1]}", petsc_dir(build), f"DESTDIR={Path.cwd()}", "PREFIX=/prefix"]
    run("make", "-C", SOURCE, f"--old-file={library}", "install", *variables)
    expect_manual(SOURCE, Path("prefix/share/doc/ceedgen"))
    for notice in build.capstone_notices:
        expect(Path("prefix/share/doc/ceedgen/capstone", notice.name).is_file(), f"{notice} is not installed")


def install(build: Build, checkout: Path) -> Path:
    """Stage an install, move it to its prefix, keep a user's files, and delete the checkout."""
    prefix, stage = Path("prefix").resolve(), Path("a stage").resolve()
    variables = ["CFLAGS=-O0", petsc_dir(build), f"PREFIX={prefix}", f"DESTDIR={stage}"]
    if notices := build.capstone_notices:
        variables.append(f"CAPSTONE_DIR={shutil.copytree(notices[0].parent, checkout.resolve() / 'capstone')}")
    run("make", "-C", checkout, "install", *variables)
    expect(not prefix.exists(), "DESTDIR was ignored")
    (stage / prefix.relative_to("/")).rename(prefix)
    expect_manual(checkout, prefix / "share/doc/ceedgen")
    for name in ("demo", "poisson.c", "laplace.c", "laplace.h"):
        shutil.copy(checkout / "examples" / name, name)
    shutil.rmtree(checkout)
    return prefix


def use(build: Build, prefix: Path) -> None:
    plugin, compiler = prefix / "lib/libceedgen.so", shlex.split(build.petsc("CC"))
    path = f"{prefix}/lib/pkgconfig:{build.petsc('ROOT')}/lib/pkgconfig"
    version = run("pkg-config", "--modversion", "ceedgen", PKG_CONFIG_PATH=path).strip()
    expect(plugin.resolve().name == f"libceedgen.so.{version}", f"{plugin.resolve()} is not version {version}")

    def compile_with(package: str, name: str) -> str:
        flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=path))
        run(*compiler, "-o", name, Path(f"{name}.c").resolve(), *flags, f"-Wl,-rpath,{build.petsc('ROOT')}/lib", "-lm")
        return f"./{name}"

    plain = compile_with("petsc", "poisson")
    bound = 1.01 * l2_error(run(plain, *SMALL))
    run(sys.executable, "demo", "--program", Path(plain).resolve(), "--plugin", plugin, "--", *SMALL)
    for name in (plugin, plugin.resolve()):
        expect_solved(run(plain, *SMALL, "-dll_append", name, "-mat_type", "ceedgen", *WATCHED), bound)
    expect_solved(run(plain, *SMALL, *WATCHED, PETSC_OPTIONS=f"-dll_append {plugin} -mat_type ceedgen"), bound)

    text = re.sub(
        r".*PetscInitialize.*", r"\g<0> PetscCall(CeedGenInitializePackage());", Path("poisson.c").read_text()
    )
    Path("linked.c").write_text(
        f"#include <ceedgen.h>\n#if CEEDGEN_VERSION_GE({version.replace('.', ',')})\n{text}#endif\n"
    )
    linked, laplace = compile_with("ceedgen", "linked"), compile_with("ceedgen", "laplace")
    plugin.unlink()  # a linked program needs only the soname
    expect_solved(run(linked, *SMALL, "-mat_type", "ceedgen", *WATCHED), bound)
    expect_solved(run(laplace, "-dm_refine", "2", *WATCHED), 1e-4)


def need_git() -> None:
    if not (SOURCE / ".git").exists():
        skip("this is no git checkout")


def tarball(build: Build) -> None:
    need_git()
    run("make", "-C", SOURCE, "dist", f"BUILD={Path.cwd()}")
    (archive,) = Path.cwd().glob("ceedgen-*.tar.gz")
    run("tar", "-xzf", archive)
    use(build, install(build, Path(archive.name.removesuffix(".tar.gz"))))


def clone(build: Build) -> None:
    need_git()
    run("git", "clone", "--quiet", SOURCE.as_uri(), "clone")
    use(build, install(build, Path("clone")))


if __name__ == "__main__":
    checks = {
        check.__name__: check
        for check in (exports, functions, options, scalars, capstone, python, fortran, manual, tarball, clone)
    }
    checks[sys.argv[1]](Build(Path(sys.argv[2]), shlex.split(sys.argv[3])))
