"""One release of rustc, Zig, Julia and Numba for each LLVM major or pass manager that they use.
scripts/with-compilers installs them."""

import re

import pytest
from harness import in_matrix_unless, need, need_adapter
from test_every_llvm import assert_times_reconcile, code_bytes
from test_julia import HOOKED, read_julias_files
from test_numba import TOTAL
from test_replay import code_of, replayed

# Each release's LLVM.
RUST = {"1.66": 15, "1.71": 16, "1.75": 17, "1.80": 18}
RUST |= {"1.85": 19, "1.89": 20, "1.92": 21, "1.95": 22}
ZIG = {"0.14": 19, "0.15": 20}
JULIA = {"1.10": 15, "1.12": 18}
NUMBA = {"0.61": 15, "0.62": 20, "0.68": 22}  # 0.61 optimizes with the legacy pass manager


def need_host(name, release, majors):
    need(f"{name}-{release}")
    need_adapter(majors[release])
    return f"{name}-{release}"


def assert_recorded_by_adapter(project, major):
    assert project.sql("SELECT DISTINCT tier FROM process_llvm") == [{"tier": "adapter"}]
    assert {row["llvm_version"].split(".")[0] for row in project.top("module")} == {str(major)}
    assert project.summary()["warnings"] == []
    assert_times_reconcile(project)


def reduction_lines(project, file):
    return {row["line"] for row in project.remarks(file, "--name", "CantReorderFPOps")}


def assert_verified(project, place):
    rows = project.json("why", place, "--loops")["rows"]
    assert [(row["outcome"], row["verified"]) for row in rows] == [("not-vectorized", True)]


RUST_SOURCE = """pub struct Row { cells: *mut u8, width: usize }
#[no_mangle]
pub unsafe fn dim(row: *mut Row, by: u8) {
    let mut i = 0;
    while i < (*row).width {
        *(*row).cells.add(i) ^= by;
        i += 1;
    }
}
pub fn triple(a: &[u32]) -> Vec<u32> { a.iter().map(|x| x * 3).collect() }
"""


@pytest.mark.parametrize("release", in_matrix_unless([], RUST))
def test_rustc(project, release):
    rustc = f"{need_host('rustc', release, RUST)} -O -Cdebuginfo=1 --crate-type lib a.rs"
    project.write("a.rs", RUST_SOURCE)
    project.assert_unchanged_by_recording(f"{rustc} -Ccodegen-units=4", ["liba.rlib"])
    assert_recorded_by_adapter(project, RUST[release])
    assert "thin-lto" in {row["phase"] for row in project.top("module")}

    project.record(f"{rustc} -Ccodegen-units=1 --emit obj", "--fresh")
    assert code_bytes(project) == project.symbol_sizes("a.o") != {}
    replayed(project)
    assert code_of(project, "again.o") == code_of(project, "a.o")
    assert_verified(project, "a.rs:5")


@pytest.mark.parametrize("release", in_matrix_unless([], ZIG))
def test_zig(project, release):
    # Zig writes the random name of a temporary folder into its debug information.
    command = f"{need_host('zig', release, ZIG)} build-obj -OReleaseFast -fno-strip loops.zig"
    project.assert_unchanged_by_recording(f"{command} && strip -g loops.o", ["loops.o"])
    assert_recorded_by_adapter(project, ZIG[release])
    assert code_bytes(project) == project.symbol_sizes("loops.o") != {}
    replayed(project)
    assert code_of(project, "again.o") == code_of(project, "loops.o")
    assert_verified(project, "loops.zig:4")


@pytest.mark.parametrize("release", in_matrix_unless([], JULIA))
def test_julia(project, release):
    command = [need_host("julia", release, JULIA), "--startup-file=no", "both.jl"]
    project.env["JULIA_DEPOT_PATH"] = f"{project}-depot:"
    project.write("both.jl", f'{HOOKED}include("jit/julia_missed_vec.jl")')
    plain = project.run(command).stdout, read_julias_files(project)
    assert (project.record(command).stdout, read_julias_files(project)) == plain
    assert_recorded_by_adapter(project, JULIA[release])
    names, _ = read_julias_files(project)
    rows = {row["symbol"]: row for row in project.sql("SELECT * FROM functions")}
    assert {symbol: rows[symbol]["signature"] for symbol in names} == names != {}
    assert code_bytes(project).keys() >= names.keys()
    assert "Main.strict(Array{Float64, 1})" in {row["function"] for row in rows.values()}
    assert reduction_lines(project, "julia_missed_vec.jl") in ({3}, {4})


@pytest.mark.parametrize("release", in_matrix_unless(["0.61"], NUMBA))
def test_numba(project, release):
    script = (project / "jit/numba_missed_vec.py").read_text()
    project.write("a.py", script + "print(total.inspect_asm(total.signatures[0]))")
    # Addresses and hashes of Python objects find their way into the code.
    command = ["setarch", "-R", need_host("python-numba", release, NUMBA), "a.py"]
    project.env["PYTHONHASHSEED"] = "0"

    def instructions(done):
        return re.findall(r"^\t[a-z]\w+", done.stdout, re.MULTILINE)

    plain = instructions(project.run(command))
    assert instructions(project.record(command, "--collect", "+ir")) == plain and len(plain) > 100
    assert_recorded_by_adapter(project, NUMBA[release])
    assert reduction_lines(project, "a.py") == {9}
    total = next(row for row in project.functions("--module", "total") if row["function"] == TOTAL)
    assert total["instructions_before"] > total["instructions_after"] > 0 < total["code_bytes"]
    steps = [(row["pass"], row["form"]) for row in project.json("history", "total")["rows"]]
    assert any(name.startswith("SROA") for name, _ in steps) and steps[-1][1] == "mir"
    dominators = {r["stage"] for r in project.top("pass") if r["pass"].startswith("Dominator")}
    assert dominators == {"optimizer", "codegen"}
