"""Julia, with its own two hooks as the oracle."""

import json
import re
import shutil

import pytest
from harness import BUILD, in_matrix_unless, need_julia

JULIA = ["julia", "--startup-file=no"]


@pytest.fixture(params=in_matrix_unless(["julia"], ["julia", "julia-1.12"]))
def julia(request, project):
    need_julia(request.param)
    (project.tmp / "julia").symlink_to(shutil.which(request.param))
    project.env["PATH"] = f"{project.tmp}:{project.env['PATH']}"
    project.env["JULIA_DEPOT_PATH"] = f"{project}-depot:"
    return project


def is_1_10(project):
    return project.top("module")[0]["llvm_version"].startswith("15.")


def functions_of(project):
    return project.sql(
        "SELECT f.*, opt_level, phase, optimizer_ns, codegen_ns, process_id"
        " FROM functions f JOIN modules USING (module_id) WHERE kind = 'function'"
    )


def test_the_slow_pass_on_nested_tuples(julia):
    julia.record([*JULIA, "jit/julia_nested_tuples.jl"])
    (module,) = julia.top("module", "--module", "table")
    worst = julia.top("pair", "--limit", "1")[0]
    name, share = ("SLPVectorizerPass", 0.4) if is_1_10(julia) else ("DSEPass", 0.8)
    assert (worst["pass"], worst["function"]) == (name, "Main.table()")
    assert worst["self_ns"] > share * module["optimizer_ns"]
    assert (module["host"], module["phase"]) == ("julia", "jit") and module["codegen_ns"] > 0


def test_remarks_are_on_the_users_lines_and_ir_is_live(julia):
    julia.record([*JULIA, "jit/julia_missed_vec.jl"], "--collect", "+ir", "--ir-filter", "Main.s")
    assert julia.summary()["warnings"] == []
    rows = julia.remarks("julia_missed_vec.jl", "--pass", "loop-vectorize")
    found = {(row["function"], row["name"]): row["line"] for row in rows}
    assert found["Main.strict(Array{Float64, 1})", "CantReorderFPOps"] in (3, 4)
    assert found["Main.relaxed(Array{Float64, 1})", "Vectorized"] in (10, 11)
    assert ("Main.strict(Array{Float64, 1})", "Vectorized") not in found
    assert "s += a[i]" in julia.optscope("annotate", "julia_missed_vec.jl:4").stdout

    passes = [row["pass"] for row in julia.json("history", "Main.strict")["rows"]]
    assert {"LoopUnrollPass", "X86 DAG->DAG Instruction Selection"} <= set(passes)
    assert "fadd double" in julia.optscope("ir", "Main.strict", "--after", "LoopUnrollPass").stdout
    assert "--collect +ir" in julia.optscope("history", "Main.relaxed", status=2).stderr


HOOKED = r"""
module Slow
Base.Experimental.@optlevel 1
twice(x) = 2x
end
var"odd\tname\n\""(x) = x + 1
struct Scale; by::Int; end
(s::Scale)(x) = s.by * x
names, passes = open("names.tsv", "w"), open("opt.yaml", "w")
hook(a, b) = (ccall(:jl_dump_emitted_mi_name, Cvoid, (Ptr{Cvoid},), a);
              ccall(:jl_dump_llvm_opt, Cvoid, (Ptr{Cvoid},), b))
hook(names.handle, passes.handle)
Slow.twice(1.5); Slow.twice(2); sum(abs, Float32[1, 2]); var"odd\tname\n\""(1); Scale(2)(3)
hook(C_NULL, C_NULL); close(names); close(passes)
later(x) = x * x
later(Int8(2))
"""


def read_julias_files(project):
    text = (project / "names.tsv").read_text()
    names = dict(re.findall(r"^(j.*?_\d+)\t(Tuple{.*?})$", text, re.MULTILINE | re.DOTALL))
    figures = {}
    for module in (project / "opt.yaml").read_text().split("- \n")[1:]:
        level = re.search(r"optlevel: (\d)", module)[1]
        counts = r'^    "(.*?)":\n +instructions: (\d+)\n +basicblocks: (\d+)'
        for symbol, *numbers in re.findall(counts, module, re.MULTILINE | re.DOTALL):
            figures.setdefault(symbol, [f"O{level}"]).extend(map(int, numbers))
    return names, figures


def test_it_agrees_with_julias_hooks_which_still_work(julia):
    julia.write("hooked.jl", HOOKED)
    julia.run([*JULIA, "hooked.jl"])
    plain = read_julias_files(julia)
    julia.record([*JULIA, "hooked.jl"])
    names, figures = read_julias_files(julia)
    assert (names, figures) == plain and len(names) >= 7

    rows = {row["symbol"]: row for row in functions_of(julia)}
    assert {symbol: rows[symbol]["signature"] for symbol in names} == names
    keys = "opt_level instructions_before blocks_before instructions_after blocks_after".split()
    if is_1_10(julia):  # it builds its pipelines before the adapter can ask for their level
        figures = {symbol: [None, *numbers[1:]] for symbol, numbers in figures.items()}
    assert {symbol: [rows[symbol][key] for key in keys] for symbol in figures} == figures
    by_name = {row["function"]: row for row in rows.values()}
    assert by_name["Slow.twice(Float64)"]["opt_level"] == (None if is_1_10(julia) else "O1")
    assert by_name["Slow.twice(Int64) [jfptr wrapper]"]["wrapper"] == "jfptr"
    assert by_name["Main.later(Int8)"]["wrapper"] is None
    assert by_name["(::Main.Scale)(Int64)"]["code_bytes"] > 0
    (twice,) = (row for row in julia.top("template") if row["template"] == "Slow.twice")
    assert twice["copies"] == 4


def test_threads(julia):
    script = """
    work(::Val{N}, x) where {N} = sum(i -> x^i + N, 1:N)
    tasks = [Threads.@spawn Base.invokelatest(work, Val(n), 1.5) for n in 1:12]
    print(round(sum(fetch, tasks)))
    """
    julia.write("threads.jl", script)
    assert float(julia.record([*JULIA, "-t4", "threads.jl"]).stdout) == round(
        sum(1.5**i + n for n in range(1, 13) for i in range(1, n + 1))
    )
    work = [row for row in functions_of(julia) if row["template"] == "Main.work"]
    assert {row["function"] for row in work if not row["wrapper"] and row["code_bytes"]} == {
        f"Main.work(Base.Val{{{n}}}, Float64)" for n in range(1, 13)
    }
    assert julia.summary()["warnings"] == []


def test_precompiling_a_package(julia):
    julia.write("Tiny/Project.toml", 'name = "Tiny"\nuuid = "5f0c7a52-9f0e-4c1b-8a53-0d4e3c1f2b6a"')
    julia.write(
        "Tiny/src/Tiny.jl",
        "module Tiny\ncube(x) = x^3\nprecompile(cube, (Float32,))\nend\n",
    )
    done = julia.record([*JULIA, "--project=Tiny", "-e", "using Tiny; print(Tiny.cube(2f0))"])
    assert done.stdout == "8.0" and julia.summary()["warnings"] == []
    cubes = [row for row in functions_of(julia) if row["function"] == "Tiny.cube(Float32)"]
    subjects = {p["process_id"]: p["subject"] for p in julia.sql("SELECT * FROM processes")}
    assert {subjects[row["process_id"]] for row in cubes} == {"precompiling Tiny"}
    assert any(r["module"].startswith("text") and r["code_bytes"] and r["self_ns"] for r in cubes)


def test_the_package_records_one_expression(julia):
    script = """
    include(ARGS[1]); using .Optscope
    before(x) = x + 1; after(x) = x + 2
    function inside(a)
        s = 0.0
        @inbounds for i in eachindex(a); s += a[i]; end
        s
    end
    data = ones(9); before(1)
    r = Optscope.@record path="one.db" inside(data)
    after(1)
    again = Optscope.@record inside(data)
    println(r.value, " ", length(again.functions), " ", r.functions[1].self_ns)
    foreach(row -> println(row.function), r.functions)
    println([row.line for row in r.remarks if row.name == "CantReorderFPOps"])
    """
    julia.write("one.jl", script)
    command = [*JULIA, "-O2", "one.jl", str(BUILD / "lib/optscope/julia/Optscope/src/Optscope.jl")]
    first, *names, lines = julia.record(command, "--collect", "time").stdout.splitlines()
    rows = julia.functions("-i", "one.db")
    assert first == f"9.0 0 {rows[0]['self_ns']}" and json.loads(lines) == [6]
    inside = "Main.inside(Array{Float64, 1})"
    assert sorted(names) == [inside, f"{inside} [jfptr wrapper]"]
    whole = {row["function"] for row in julia.functions()}
    assert {"Main.before(Int64)", inside, "Main.after(Int64)"} <= whole
    assert "optscope record -- julia" in julia.run(command, status=1).stderr
