"""What the tests share: a scratch project, and running optscope and compilers in it."""

import hashlib
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests/samples"
BUILD = Path(os.environ.get("OPTSCOPE_BUILD", ROOT / "build"))
OPTSCOPE = str(BUILD / "bin/optscope-sanitized")
PRELOAD = BUILD / "lib/optscope/optscope-preload.so"

MAJORS = range(15, 23)  # those that have an adapter


def unavailable(what):
    if os.environ.get("OPTSCOPE_REQUIRE_ALL_HOSTS"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            unavailable(program)


def in_matrix_unless(in_ci, values):
    """Parameters for a test, of which `make test` runs only those in `in_ci`."""
    return [pytest.param(v, marks=() if v in in_ci else pytest.mark.matrix) for v in values]


def need_adapter(major):
    if not (BUILD / f"lib/optscope/optscope-llvm-{major}.so").exists():
        unavailable(f"the adapter for LLVM {major}")


def need_llvm(major):
    """scripts/with-compilers gives conda-forge's programs names like Debian's: clang-17."""
    need(f"clang-{major}")
    need_adapter(major)


def need_rust():
    need("cargo", "rustc")
    version = subprocess.run(["rustc", "-vV"], capture_output=True, text=True).stdout
    if "LLVM version: 22." not in version:
        unavailable("a rustc on LLVM 22")


def need_zig():
    need("zig")
    need_adapter(20)


def need_julia(program="julia"):
    need(program)
    script = [program, "--startup-file=no", "-e", "print(Base.libllvm_version.major)"]
    need_adapter(subprocess.run(script, capture_output=True, text=True).stdout)


def numba_python():
    return os.environ.get("OPTSCOPE_NUMBA_PYTHON") or unavailable("OPTSCOPE_NUMBA_PYTHON")


def downloaded(name):
    """Other people's files are fetched as the benchmarks fetch them, and share their cache."""
    sys.path.insert(0, str(ROOT / "bench"))
    import fetch
    import process

    try:
        return fetch.cached(fetch.default_cache(), name, getattr(fetch, name))
    except (process.BenchError, OSError) as error:
        unavailable(f"{name} ({str(error).splitlines()[0]})")


def public(name):
    """Other projects' test files, which are not a part of this one."""
    folder = Path(os.environ.get("OPTSCOPE_PUBLIC_FILES", ROOT / "../shared/public")) / name
    if not folder.exists():
        pytest.skip(f"the test files of {name} are missing")
    return folder


def need_to_work(what, command, cwd=None):
    if subprocess.run(command, shell=True, capture_output=True, cwd=cwd).returncode != 0:
        unavailable(what)


def trap_plugin(major):
    return shlex.quote(str(BUILD / f"tests/trap-{major}.so"))


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def snapshot(folder):
    """The time and contents of all that is in a folder, to show that a command changed none."""
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and hashlib.md5(path.read_bytes()).digest())
        for path in [folder, *folder.rglob("*")]
    }


class Project:
    """A folder with the sample sources in it, and a temporary folder of its own beside it."""

    def __init__(self, path):
        self.path = path
        shutil.copytree(SAMPLES, path)
        self.tmp = path.parent / f"{path.name}-tmp"
        self.tmp.mkdir()
        # The tests themselves may be running under make.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MAKE", "MFLAGS"))}
        self.env = inherited | {"TMPDIR": str(self.tmp), "CCACHE_DIR": f"{path}-ccache"}
        self.env["XDG_CACHE_HOME"] = f"{path}-cache"
        # The tests share the canary's verdicts, since each takes a trial compile.
        (BUILD / "tests/verdicts").mkdir(exist_ok=True)
        Path(f"{path}-cache/optscope").mkdir(0o700, parents=True)
        Path(f"{path}-cache/optscope/verdicts").symlink_to(BUILD / "tests/verdicts")
        self.env["ZIG_GLOBAL_CACHE_DIR"] = str(BUILD / "tests/zig-cache")  # slow to fill

    def __str__(self):
        return str(self.path)

    def __truediv__(self, name):
        return self.path / name

    def write(self, name, text):
        (self / name).parent.mkdir(parents=True, exist_ok=True)
        (self / name).write_text(text)

    def start(self, argv, env=None, **options):
        return subprocess.Popen(argv, cwd=self.path, env=self.env | (env or {}), **options)

    def run(self, argv, status=0, env=None, **options):
        """Runs a list of words, or a shell command. A status of None accepts any."""
        done = subprocess.run(
            ["sh", "-c", argv] if isinstance(argv, str) else argv,
            cwd=self.path,
            env=self.env | (env or {}),
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=600,
            **options,
        )
        assert "Sanitizer:" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
        assert status in (None, done.returncode), f"status {done.returncode}: {done.stderr}"
        return done

    def optscope(self, *arguments, **options):
        return self.run([OPTSCOPE, *arguments], **options)

    def record(self, command, *flags, **options):
        words = ["sh", "-c", command] if isinstance(command, str) else command
        return self.optscope("record", *flags, "--", *words, **options)

    def json(self, *arguments):
        # Decoding strictly checks that the output is UTF-8.
        return json.loads(self.optscope(*arguments, "--json").stdout.encode("utf-8"))

    def summary(self, *arguments):
        return self.json("summary", *arguments)

    def warnings(self):
        return "\n".join(self.summary()["warnings"])

    def top(self, by, *arguments):
        return self.json("top", "--by", by, *arguments)["rows"]

    def functions(self, *arguments):
        return [row for row in self.top("function", *arguments) if row["symbol"]]

    def remarks(self, *arguments):
        return self.json("remarks", *arguments)["rows"]

    def add_lua(self):
        shutil.copytree(downloaded("lua") / "src", self / "lua")
        return sorted(f"lua/{file.name}" for file in (self / "lua").glob("*.c"))

    def other_warnings(self):
        """All but the advice on how to give remarks their locations."""
        return [w for w in self.summary()["warnings"] if "have no source locations" not in w]

    def module_names(self):
        return sorted(row["module"] for row in self.top("module"))

    def sql(self, query):
        return self.json("sql", query)["rows"]

    def symbol_sizes(self, *files):
        """The sizes of the functions in object files, by llvm-nm."""
        listing = self.run(["llvm-nm-22", "-S", "-t", "d", "--defined-only", *files]).stdout
        rows = [line.split() for line in listing.splitlines()]
        return {r[3]: int(r[1]) for r in rows if len(r) == 4 and r[2] in "tTwW" and int(r[1])}

    def assert_unchanged_by_recording(self, command, outputs, status=0, env=None, clean=None):
        """Runs a shell command plainly and under `record`, and compares all that it gives."""
        results = []
        for run in (self.run, lambda *a, **k: self.record(*a, "--quiet", **k)):
            self.run(clean or "rm -f " + " ".join(outputs))
            done = run(command, status=status, env=env)
            files = {name: (self / name).read_bytes() for name in outputs}
            results.append((done.stdout, done.stderr, files))
        assert results[0] == results[1]
        return results[0]


def project_for_scratch_builds(path):
    """An empty project, for the commands that build in a scratch."""
    need_llvm(22)
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    project = Project(path)
    shutil.rmtree(project.path)
    project.path.mkdir()
    return project
