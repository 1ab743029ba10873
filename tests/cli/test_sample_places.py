"""Which file, function and line a sample gets: from perf's text, and from debug information."""

import pytest
from harness import need, need_llvm, need_to_work
from test_profile import assert_hot_loop_is_first, build, hot, total


@pytest.fixture(autouse=True)
def has_clang():
    need_llvm(22)


def import_text(project, text):
    project.write("perf.txt", text)
    return project.optscope("import", "--update", "perf.txt").stderr


def counts(project):
    return {row["unattributed"] or row["function"]: row["samples"] for row in hot(project)}


def address_of(project, symbol):
    return int(project.run(f"llvm-nm-22 app | grep -w {symbol}").stdout.split()[0], 16)


@pytest.mark.parametrize(
    "link, chains, fields",
    [
        ("-pie", "-g", "ip"),
        ("-no-pie", "-g", "ip,dso"),
        ("-pie", "--call-graph dwarf,64", "event,ip"),
    ],
)
def test_call_chains_with_mappings(project, link, chains, fields):
    need("perf")
    build(project, f"-g {link}")
    need_to_work(
        "perf record", f"perf record -q -o perf.data -F 2000 {chains} ./app", cwd=project.path
    )
    said = import_text(
        project, project.run(f"perf script -i perf.data -F {fields} --show-mmap-events").stdout
    )
    assert_hot_loop_is_first(project)
    theirs = project.run("perf script -i perf.data -G -F ip,sym").stdout.splitlines()
    in_hot_sum = sum(line.endswith(" hot_sum") for line in theirs)
    assert total(project) == len(theirs)
    # Without the field dso, a sample in the dynamic loader may be taken for one of the program's.
    slack = 0 if "dso" in fields else sum("_sum" not in line for line in theirs)
    assert 0 <= counts(project)["hot_sum"] - in_hot_sum <= slack
    assert "no whole sample" not in said


def mapping(start, length, offset, path):
    return f"PERF_RECORD_MMAP2 1/1: [{start:#x}({length:#x}) @ {offset:#x} 0:0 1 2]: r-xp {path}\n"


def chain(*frames):
    return "\n" + "".join(f"\t{frame:16x}\n" for frame in frames) + "\n"


def test_offsets_that_fit_two_files_are_not_guessed(project):
    build(project)
    start = address_of(project, "hot_sum")
    text = mapping(0x550000001000, 0x1000, 0x1000, project / "app")
    text += mapping(0x7F0000001000, 0x25000, 0x1000, "/lib/ld-linux-x86-64.so.2")
    text += chain(start) * 3 + chain(0x550000000000 + start) * 4  # as perf 6.1, and a newer one
    text += mapping(0x7E0000001000, 0x1000, 0x1000, "/lib/libsmall.so") + chain(start) * 2
    said = import_text(project, text)
    assert counts(project) == {"hot_sum": 7, "in one of several files": 2}
    assert "3 samples went to" in said and "2 fit several" in said


@pytest.mark.parametrize("prints_offsets", [False, True])
def test_a_large_program_whose_offsets_look_like_its_addresses(project, prints_offsets):
    project.write(
        "big.c",
        "".join(
            f'void {name}(void) {{ __asm__(".space {0x400000}"); }}\n' for name in ("one", "two")
        )
        + "int main(void) { one(); two(); }\n",
    )
    project.record("clang-22 -no-pie big.c -o app")
    text = mapping(0x401000, 0x801000, 0x1000, project / "app")
    text += mapping(0x7F0000900000, 0x1000, 0x900000, "/lib/libc.so.6")
    if prints_offsets:
        text += chain(address_of(project, "two") - 0x400000 + 0x2000, 0x2000)
    else:
        text += chain(address_of(project, "one") + 0x2000, 0x7F0000900010)
    import_text(project, text)
    assert counts(project) == {"two" if prints_offsets else "one": 1}


def sample(project, event, symbol):
    address = 0x550000000000 + address_of(project, symbol)
    return f"app 7 1.5: 9 {event}: {address:x} {symbol}+0x0 ({project}/app)\n"


@pytest.mark.parametrize(
    "big, little, other",
    [
        ("cpu_core/cycles/", "cpu_atom/cycles/", "cpu_atom/instructions/"),
        ("cpu_core/cycles/P", "cpu_atom/cycles/P", "cpu_core/stalled-cycles-frontend/P"),
        ("cpu_core/cycles:Pu/", "cpu_atom/cycles:Pu/", "page-faults:u"),
        ("armv8_cortex_a72/cycles/u", "armv8_cortex_a53/cycles/u", "bus-cycles"),
    ],
)
def test_every_kind_of_core_counts(project, big, little, other):
    build(project)
    text = sample(project, other, "main") + sample(project, little, "cold_sum") * 2
    said = import_text(project, text + sample(project, big, "hot_sum") * 5)
    assert counts(project) == {"hot_sum": 5, "cold_sum": 2}
    assert f"only the samples of {little} and {big} count; 1 of other" in said


def test_frames_without_a_path_and_paths_with_an_offset(project):
    build(project)
    hot_sum, main = address_of(project, "hot_sum"), address_of(project, "main")
    text = f"app 7 1.5: 9 cycles: {0x550000000000 + hot_sum:x} ({project}/app+{hot_sum:#x})\n"
    text += "app 7 1.6: 9 cycles:\n\t27304 other_name+0x4 (inlined)\n"
    text += f"\t{main:x} main+0x0 ({project}/app)\n\n"
    import_text(project, text)
    assert counts(project) == {"hot_sum": 1, "in no file": 1}


def test_lines_that_run_together_are_not_one_sample(project):
    build(project)
    line = sample(project, "cycles", "hot_sum")
    said = import_text(project, line + line.replace("\n", "\r") * 3 + "\n")
    assert counts(project) == {"hot_sum": 1} and "perf.txt:2: not a complete sample" in said


def lines_of_samples(project):
    """Imports a sample on each byte of main, and returns the warnings and the inline stacks."""
    start = address_of(project, "main")
    row = "app 7 1.5: 9 cycles: {:x} main+{:#x} ({}/run)\n"
    said = import_text(project, "".join(row.format(start + i, i, project) for i in range(40)))
    return said, project.sql("SELECT depth, line FROM sample_frame ORDER BY sample_id, depth")


@pytest.mark.parametrize("build_id", ["none", "0x1234"])
def test_a_debug_file_of_another_build_is_not_used(project, build_id):
    def split():
        project.run("objcopy --only-keep-debug app run.debug")

    build(project, f"-g -Wl,--build-id={build_id}")
    split()
    project.run("objcopy --strip-all --add-gnu-debuglink=run.debug app run")
    said, lines = lines_of_samples(project)
    assert "warning" not in said and len(lines) >= 40
    project.write("hot_loops.c", "\n" * 100 + (project / "hot_loops.c").read_text())
    project.run(f"clang-22 -O2 -g -Wl,--build-id={build_id} hot_loops.c -o app")
    split()
    said, lines = lines_of_samples(project)
    assert "run.debug was not used" in said and lines == []


@pytest.mark.parametrize("method", ["zlib", "zstd"])
def test_compressed_debug_information(project, method):
    need("ld.lld-22")
    project.write("a.c", '#include <stdio.h>\nstatic void say(int n) {\n  printf("%d", n);\n}\n')
    with (project / "a.c").open("a") as file:
        file.write("int main(int n, char **v) {\n" + "  say(n * n++);\n" * 20 + "}\n")
    project.record("clang-22 -w -O2 -g -fuse-ld=lld a.c -o app && cp app run")
    _, expected = lines_of_samples(project)
    assert {"depth": 0, "line": 3} in expected and any(row["depth"] for row in expected)
    project.run(f"clang-22 -w -O2 -g -gz={method} -fuse-ld=lld a.c -o run")
    sections = project.run("llvm-readelf-22 -SW run | grep -F .debug_info").stdout
    assert " C " in sections
    said, lines = lines_of_samples(project)
    assert "warning" not in said and lines == expected

    offset = int(sections.split("PROGBITS")[1].split()[1], 16)
    with (project / "run").open("r+b") as file:
        file.seek(offset + 24)  # past the header of a compressed section
        file.write(b"damage")
    assert "its debug information is damaged" in lines_of_samples(project)[0]
