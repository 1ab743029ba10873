"""A recorded build gives the same files, diagnostics and status as a plain one, and is recorded."""

import json

import pytest
from harness import need, need_rust, trap_plugin

WARNING = "int warned(void) { int unused; return 1; }\n"


def assert_recorded(project, *phases):
    modules = project.top("module")
    assert {module["phase"] for module in modules} == set(phases)
    assert all(module["optimizer_ns"] > 0 for module in modules)
    assert all(module["codegen_ns"] > 0 for module in modules if module["phase"] != "pre-link")
    assert project.other_warnings() == []


@pytest.mark.parametrize(
    "flags",
    [
        "-O0",
        "-O2",
        "-O3 -g",
        "-Os -frecord-command-line -g -grecord-command-line",
        "-O2 -fno-integrated-cc1",
        "-O2 -S",
        "-O2 -fsanitize=address -ffunction-sections",
        "-O2 -Rpass=inline -Rpass-missed=.",
        "-O2 --target=aarch64-linux-gnu",
        "-O0 --target=aarch64-linux-gnu",
        "-O2 --target=riscv64-linux-gnu -g",
        "-O2 --target=thumbv7m-none-eabi",
        "-O2 --target=wasm32",
        "-O2 --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible",
        "-O2 --target=arm64-apple-macos13",
        "-O2 --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib",
        "-O2 --target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx70 -nogpulib -S",
    ],
)
def test_clang(project, major, flags):
    project.write("a.c", (project / "mixed.c").read_text() + WARNING)
    command = f"clang-{major} -Wall {flags} -MD -c a.c -o a.out"
    _, diagnostics, _ = project.assert_unchanged_by_recording(command, ["a.out", "a.d"])
    assert "unused variable" in diagnostics
    assert_recorded(project, "compile")


def test_the_driver_reports_the_same_commands(project, major):
    command = f"clang-{major} -v -O1 -MJ a.json -c mixed.c"
    project.assert_unchanged_by_recording(command, ["mixed.o", "a.json"])
    assert_recorded(project, "compile")


def test_cxx_with_a_precompiled_header(project, major):
    project.write("pch.h", "template <class T> T square(T x) { return x * x; }\n")
    command = (
        f"clang++-{major} -O2 -x c++-header pch.h -o pch.pch &&"
        f"clang++-{major} -O2 -g -include-pch pch.pch -c templates.cpp"
    )
    project.assert_unchanged_by_recording(command, ["pch.pch", "templates.o"])
    assert_recorded(project, "compile")
    assert project.module_names() == ["templates.cpp"]


def test_response_file(project, major):
    project.write("args", "-O2 -c mixed.c\n-o 'with space.o'")
    project.assert_unchanged_by_recording(f"clang-{major} @args", ["with space.o"], clean="true")
    assert project.top("module")[0]["command"].endswith("-O2 -c mixed.c -o 'with space.o'")


def test_own_time_trace(project, major):
    def events():
        trace = json.loads((project / "mixed.json").read_text())["traceEvents"]
        spans = [event for event in trace if event["ph"] == "X"]
        return sorted((e["name"], e.get("args", {}).get("detail", "")) for e in spans)

    command = f"clang-{major} -O2 -ftime-trace -ftime-trace-granularity=0 -c mixed.c"
    project.run(command)
    plain = events()
    project.assert_unchanged_by_recording(command, ["mixed.o"])
    assert events() == plain and len(plain) > 1000
    assert_recorded(project, "compile")


def test_own_pass_plugin(project, major):
    project.run(f"clang-{major} -O2 -c mixed.c -o without.o")
    command = f"clang-{major} -O2 -fpass-plugin={trap_plugin(major)} -c mixed.c"
    _, _, files = project.assert_unchanged_by_recording(command, ["mixed.o"])
    assert files["mixed.o"] != (project / "without.o").read_bytes()
    assert project.top("pass", "--pass", "TrapPass")[0]["runs"] > 0


def test_a_compile_error(project, major):
    project.write("bad.c", "int f(void) { return undeclared; }\n")
    command = f"clang-{major} -c mixed.c && clang-{major} -c bad.c"
    _, diagnostics, _ = project.assert_unchanged_by_recording(command, ["mixed.o"], status=1)
    assert "undeclared" in diagnostics
    assert project.module_names() == ["mixed.c"]
    assert project.summary()["interrupted"] == []
    assert "exit status 1" in project.warnings()


@pytest.mark.parametrize(
    "lto, link_flags, phase",
    [
        ("thin", "-Wl,--thinlto-jobs=2", "thin-lto"),
        ("thin", "-Wl,--lto-O0", "thin-lto"),
        ("full", "", "full-lto"),
        ("full", "-Wl,--lto-partitions=2", "full-lto"),
    ],
)
def test_lld(project, major, lto, link_flags, phase):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2 -g -flto={lto}"
    command = f"{clang} -c mixed.c main.c && {clang} -fuse-ld=lld {link_flags} mixed.o main.o -o a"
    project.assert_unchanged_by_recording(command, ["mixed.o", "main.o", "a"])
    assert_recorded(project, "pre-link", phase)
    linked = [module for module in project.top("module") if module["phase"] == phase]
    assert sorted(m["module"] for m in linked) == (
        ["main.c", "mixed.c"] if lto == "thin" else ["a"]
    )
    assert {(m["host"], m["opt_level"]) for m in linked} == {
        ("lld", "O0" if "O0" in link_flags else "O2")
    }


def test_opt(project, major):
    need(f"opt-{major}")
    project.run(f"clang-{major} -O2 -Xclang -disable-llvm-passes -emit-llvm -c mixed.c")
    project.assert_unchanged_by_recording(f"opt-{major} -O3 mixed.bc -o out.bc", ["out.bc"])
    (module,) = project.top("module")
    assert (module["host"], module["module"], module["opt_level"]) == ("opt", "mixed.bc", "O3")
    assert project.other_warnings() == []


def test_llc(project, major):
    need(f"llc-{major}")
    project.run(f"clang-{major} -O2 -emit-llvm -c mixed.c")
    project.assert_unchanged_by_recording(f"llc-{major} -filetype=obj mixed.bc", ["mixed.o"])
    assert [(m["host"], m["opt_level"]) for m in project.top("module")] == [("llc", "O2")]
    sizes = {row["symbol"]: row["code_bytes"] for row in project.functions()}
    assert sizes == project.symbol_sizes("mixed.o")


def test_distributed_thinlto(project, major):
    need(f"ld.lld-{major}")
    clang = f"clang-{major} -O2"
    command = (
        f"{clang} -flto=thin -c mixed.c main.c &&"
        f"{clang} -flto=thin -fuse-ld=lld -Wl,--thinlto-index-only mixed.o main.o &&"
        f"{clang} -c -fthinlto-index=main.o.thinlto.bc -x ir main.o -o native.o"
    )
    project.assert_unchanged_by_recording(command, ["native.o"])
    assert_recorded(project, "pre-link", "thin-lto")
    assert project.module_names() == ["main.c", "main.c", "mixed.c"]


def test_make(project, major):
    project.write("Makefile", "CFLAGS = -O2\nmain: main.o mixed.o\n")
    project.assert_unchanged_by_recording(f"make CC=clang-{major}", ["main.o", "mixed.o", "main"])
    assert project.module_names() == ["main.c", "mixed.c"]


def test_cmake_with_ninja(project, major):
    need("ninja")
    project.write("CMakeLists.txt", "project(p C)\nadd_executable(p main.c mixed.c)\n")
    command = (
        f"cmake -Wno-dev -GNinja -B out -DCMAKE_C_COMPILER=clang-{major} >/dev/null &&"
        "ninja -C out -j2 >/dev/null"
    )
    project.assert_unchanged_by_recording(command, ["out/p"], clean="rm -rf out")
    assert project.module_names() == ["main.c", "mixed.c"]
    assert project.summary()["probes"] >= 2


def test_ccache_keeps_the_same_objects(project, major):
    need("ccache")
    command = f"ccache clang-{major} -O2 -frecord-command-line -c mixed.c"
    _, _, files = project.assert_unchanged_by_recording(
        command, ["mixed.o"], clean="rm -rf mixed.o $CCACHE_DIR"
    )
    assert_recorded(project, "compile")
    project.run(f"rm mixed.o && {command}")
    assert (project / "mixed.o").read_bytes() == files["mixed.o"]
    assert "direct_cache_hit\t1" in project.run("ccache --print-stats").stdout


@pytest.mark.parametrize(
    "profile, settings, phases",
    [
        ("debug", {"CARGO_INCREMENTAL": "0"}, {"compile"}),
        ("release", {}, {"pre-link", "thin-lto"}),
        ("release", {"CARGO_PROFILE_RELEASE_LTO": "fat"}, {"pre-link", "full-lto"}),
    ],
)
def test_cargo(project, profile, settings, phases):
    need_rust()
    command = f"cd crate && cargo build -q --offline {'--release' * (profile == 'release')}"
    program = f"crate/target/{profile}/drawing"
    project.assert_unchanged_by_recording(
        command, [program], env=settings, clean="rm -rf crate/target"
    )
    modules = project.top("module")
    assert phases <= {module["phase"] for module in modules}
    assert {module["host"] for module in modules} == {"rustc"}
    assert project.other_warnings() == []
    # rustc optimizes a module and generates its code on different threads.
    (area,) = [
        f for f in project.functions("--function", "shapes::circle::area") if f["code_bytes"]
    ]
    assert area["instructions_before"] > 0
    assert area["code_bytes"] == project.symbol_sizes(program)[area["symbol"]]
