"""The size of linked files. The oracles are llvm-size, llvm-nm and llvm-readobj."""

import json
import random
import re
import shutil
from collections import Counter

import pytest
from harness import Project, need, need_llvm, need_rust

SOURCES = {
    "shared.h": """\
template <class T> __attribute__((noinline)) T twice(T x) { return x * 2 + x / 3; }
int same_a(int), same_b(int), guarded(int), from_archive(int);
extern const int table[1000];
""",
    "app.cpp": """\
#include "shared.h"
char scratch[70000];
__thread int per_thread[50], set_per_thread = 3;
static __attribute__((noinline)) int helper(int x) { return scratch[x] + per_thread[x]; }
int main(int n, char **) {
  set_per_thread += n;
  return twice(n) + twice(n * 1.5) + same_a(n) + same_b(n) + helper(n) +
         guarded(n) + from_archive(n);
}
""",
    "lib/work.cpp": """\
#include "../shared.h"
static __attribute__((noinline)) int helper(int x) { return table[x] * x + table[x / 7]; }
int same_a(int x) { return x * 77 + x / 5; }
int same_b(int x) { return x * 77 + x / 5; }
int never_called(int x) { return x / 11 + x / 13 + x / 17 + table[x]; }
int guarded(int x) {
  try { if (x > 9) throw x; } catch (int) { return 0; }
  return twice(x) + helper(x);
}
""",
    "lib/table.cpp": '#include "../shared.h"\nconst int table[1000] = {1, 2};\n',
    "lib/member.cpp": "int from_archive(int x) { return x / 19; }\n",
    "lib/spare.cpp": "int spare_member(int x) { return x / 23; }\n",
}
COMPILE = "clang++-22 -O2 -ffunction-sections -fdata-sections -c app.cpp lib/*.cpp"
LINK = "clang++-22 app.o work.o table.o -L. -lparts -Wl,--gc-sections"
LINKERS = {
    "bfd": "-fuse-ld=bfd",
    "gold": "-fuse-ld=gold -Wl,--icf=all",
    "lld": "-fuse-ld=lld-22 -Wl,--icf=all",
}
KEYS = "symbol section module template file package function line inlinee".split()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The same objects, with a recording NAME.db of their link by each linker as NAME."""
    need_llvm(22)
    need("ld.lld-22", "ld.gold")
    project = Project(tmp_path_factory.mktemp("linked") / "project")
    for name, text in SOURCES.items():
        project.write(name, text)
    project.record(f"{COMPILE} && ar rc libparts.a member.o spare.o", "--collect", "bytes")
    for name, flags in LINKERS.items():
        shutil.copy(project / "optscope.db", project / f"{name}.db")
        project.record(f"{LINK} {flags} -o {name}", "-o", f"{name}.db")
    (project / "optscope.db").rename(project / "objects.db")
    return project


def sections(project, path):
    """By name: the bytes in the file and in memory."""
    listing = project.run(["llvm-readobj-22", "--elf-output-style=JSON", "-S", path]).stdout
    found = {}
    for section in (each["Section"] for each in json.loads(listing)[0]["Sections"]):
        stored, loaded = found.get(section["Name"]["Name"], (0, 0))
        stored += section["Size"] * (section["Type"]["Name"] != "SHT_NOBITS")
        loaded += section["Size"] * bool(section["Flags"]["Value"] & 2)
        if stored or loaded:
            found[section["Name"]["Name"]] = (stored, loaded)
    return found


def program_bytes(project, path):
    total = int(project.run(["llvm-size-22", path]).stdout.splitlines()[1].split()[3])
    return total - sections(project, path).get(".relro_padding", (0, 0))[1]


def symbols(project, *paths):
    """The address, size and name of each symbol that has a size."""
    listing = project.run(["llvm-nm-22", "-S", "-t", "d", "--defined-only", *paths]).stdout
    found = re.findall(r"^(\d+) (\d+) (\w) (\S+)$", listing, re.M)
    return [
        ((kind.lower(), int(at)), int(size), name) for at, size, kind, name in found if int(size)
    ]


def size(project, by, *arguments):
    return project.json("size", "--by", by, *arguments)


def total(answer, key="bytes"):
    return sum(row[key] for row in answer["rows"])


@pytest.mark.parametrize("linker", LINKERS)
def test_the_default_is_what_reached_the_linked_file(built, linker):
    expected = program_bytes(built, linker)
    in_objects = {name: size for _, size, name in symbols(built, "app.o", "work.o", "spare.o")}
    (built / linker).rename(built / "hidden")  # the recording answers alone
    try:
        answers = {by: size(built, by, "-i", f"{linker}.db") for by in KEYS}
        left_out = size(built, "function", "--discarded", "-i", f"{linker}.db")
        gone = size(built, "module", "--binary", linker, "-i", f"{linker}.db")
    finally:
        (built / "hidden").rename(built / linker)
    assert {by: total(answer) for by, answer in answers.items()} == dict.fromkeys(KEYS, expected)
    assert total(gone) == (built / linker).stat().st_size and "was recorded" in gone["warnings"][0]

    rows = {(row["symbol"], row["module"]): row["bytes"] for row in answers["function"]["rows"]}
    assert rows["table", "lib/table.cpp"] == 4000 and rows["scratch", "app.cpp"] == 70000
    assert rows["per_thread", "app.cpp"] == 200
    for module, file in ("app.cpp", "app.o"), ("lib/work.cpp", "work.o"):
        assert rows["_ZL6helperi", module] == built.symbol_sizes(file)["_ZL6helperi"]
    fates = {(row["symbol"], row["module"], row["fate"]): row["bytes"] for row in left_out["rows"]}
    assert fates == {
        (symbol, f"lib/{file}.cpp", fate): in_objects[symbol]
        for symbol, file, fate in [
            ("_Z12never_calledi", "work", "unused"),
            ("_Z12spare_memberi", "spare", "unused"),
            ("_Z5twiceIiET_S0_", "work", "duplicate"),
            *([("_Z6same_bi", "work", "folded")] * (linker != "bfd")),
        ]
    }
    first = answers["function"]
    assert first["folded_bytes"] + first["discarded_bytes"] == total(left_out)
    templates = {row["template"]: row["copies"] for row in answers["template"]["rows"]}
    assert templates["twice<>"] == 2


def test_a_module_has_the_unwind_tables_of_its_functions(built):
    dump = built.run("llvm-dwarfdump-22 --eh-frame bfd").stdout
    entries = {
        int(at, 16): int(n, 16) + 4 for n, at in re.findall(r"(\w+) \w+ FDE .* pc=(\w+)", dump)
    }
    addresses = {name: at for (_, at), _, name in symbols(built, "bfd")}
    rows = size(built, "symbol", "-i", "bfd.db")["rows"]
    unwind = {row["symbol"]: row["unwind_bytes"] for row in rows}
    in_index, handlers = 8, sections(built, "bfd")[".gcc_except_table"][0]
    assert unwind["main"] == entries[addresses["main"]] + in_index
    assert unwind["_Z7guardedi"] == entries[addresses["_Z7guardedi"]] + in_index + handlers
    modules = {row["module"]: row for row in size(built, "module", "-i", "bfd.db")["rows"]}
    own = [row for row in rows if row["module"] == "lib/work.cpp"]
    relocation = 24  # of its pointer to the personality routine
    in_symbols = sum(row["bytes"] + row["unwind_bytes"] for row in own)
    assert modules["lib/work.cpp"]["bytes"] == in_symbols + relocation
    packages = {row["package"]: row for row in size(built, "package", "-i", "bfd.db")["rows"]}
    assert packages["lib/"]["data_bytes"] == 4000 + 8  # the table, and that pointer


def assert_every_byte(project, path, *keys):
    expected = sections(project, path)
    rows = size(project, "section", "--binary", path)["rows"]
    found = {r["section"]: (r["bytes"], r["memory_bytes"]) for r in rows if r["section"][0] != "("}
    assert found == expected
    headers = project.run(["llvm-readelf-22", "-lW", path]).stdout
    loaded = sum(int(line.split()[5], 16) for line in headers.splitlines() if " LOAD " in line)
    loaded = (
        loaded + expected.get(".tbss", (0, 0))[1] if loaded else sum(m for _, m in found.values())
    )
    for by in "section", *keys:
        answer = size(project, by, "--binary", path)
        assert total(answer) == answer["bytes"] == (project / path).stat().st_size, by
        assert total(answer, "memory_bytes") == answer["memory_bytes"] == loaded, by


@pytest.mark.parametrize("linker", LINKERS)
def test_every_byte_of_a_binary_without_a_recording(built, linker):
    assert_every_byte(built, linker, *KEYS)
    assert size(built, "symbol", "--binary", linker)["discarded_bytes"] is None
    rows = size(built, "symbol", "--binary", linker)["rows"]
    rows += size(built, "symbol", "--binary", linker, "--discarded")["rows"]
    ours = Counter((row["symbol"], row["memory_bytes"]) for row in rows if row["kind"])
    assert ours == Counter((name, size) for _, size, name in symbols(built, linker))


@pytest.mark.parametrize(
    "command",
    [
        "clang-22 -O1 main.c mixed.c -no-pie -s",
        "clang-22 -O1 main.c mixed.c -static -fuse-ld=lld-22",
        "clang-22 -O1 -g -gz loops.c -shared -fPIC",
        "clang-22 -O1 -g loops.c -c -ffunction-sections",
        "clang-22 -O1 -g loops.c --target=aarch64-linux-gnu -shared -nostdlib -fuse-ld=lld-22",
        "clang-22 -O1 -g loops.c --target=thumbv7-linux-eabi -shared -nostdlib -fuse-ld=lld-22",
    ],
)
def test_odd_binaries(project, command):
    need_llvm(22)
    project.run(f"{command} -o odd && echo trailer >> odd")
    assert_every_byte(project, "odd", "symbol", "package", "line")
    answer = size(project, "symbol", "--binary", "odd")
    assert ("is stripped" in "".join(answer["warnings"])) == command.endswith(" -s")
    if "loops.c" in command:
        code = {row["symbol"]: row["bytes"] for row in answer["rows"] if row["kind"] == "code"}
        assert code == project.symbol_sizes("odd")


def test_a_recording_names_the_symbols_of_a_file_that_was_stripped_later(built):
    built.run("strip bfd -o stripped")
    before, after = (
        size(built, "module", "--binary", f, "-i", "bfd.db") for f in ("bfd", "stripped")
    )
    assert total(after) == (built / "stripped").stat().st_size and after["warnings"] == []
    code = [
        {r["module"]: r["bytes"] for r in a["rows"] if r["code_bytes"]} for a in (before, after)
    ]
    assert code[0] == code[1] and "lib/work.cpp" in code[1]


def test_what_is_no_whole_binary_is_refused(built):
    whole = (built / "lld").read_bytes()
    (built / "cut").write_bytes(whole[: len(whole) // 2])
    built.run("llvm-objcopy-22 --strip-sections lld bare")
    for name, complaint in {
        "cut": "cut short",
        "bare": "no section headers",
        "libparts.a": "an archive",
        "app.cpp": "not an ELF file",
        "lib": "not a regular file",
        "absent": "no such file",
    }.items():
        said = built.optscope("size", "--binary", name, status=2).stderr
        assert f"{name}: " in said and complaint in said


def test_a_damaged_binary_gives_an_error_or_rows_that_add_up(built):
    built.run(
        "clang++-22 -O2 -g -gsplit-dwarf lib/work.cpp -shared -fPIC -fuse-ld=lld-22 -o small.so"
    )
    built.run("llvm-dwp-22 -e small.so -o small.so.dwp && rm *.dwo")
    files = {name: (built / f"small.{name}").read_bytes() for name in ("so", "so.dwp")}
    statuses = Counter()
    for seed in range(25):
        chance = random.Random(seed)
        for name, whole in files.items():
            changed = bytearray(whole)
            for _ in range(chance.randrange(30)):
                changed[chance.randrange(len(whole))] = chance.choice(
                    [0, 255, chance.randrange(256)]
                )
            (built / f"damaged.{name}").write_bytes(changed)
        by = chance.choice(["module", "inlinee", "file"])
        done = built.optscope("size", "--binary", "damaged.so", "--by", by, "--json", status=None)
        statuses[done.returncode] += 1
        if done.returncode:
            assert "damaged.so: " in done.stderr, seed
        else:
            assert total(json.loads(done.stdout)) == len(files["so"]), seed
    assert statuses.keys() == {0, 2}


def test_updates_merges_and_exports_keep_the_newest_link(built):
    shutil.copy(built / "objects.db", built / "relinked.db")
    in_objects = total(size(built, "function", "-i", "relinked.db"))
    for flags in "-Wl,--no-gc-sections", "":
        built.record(f"{LINK} {flags} -o relinked", "-o", "relinked.db")
        assert total(size(built, "function", "-i", "relinked.db")) == program_bytes(
            built, "relinked"
        )
    assert total(size(built, "function", "--objects", "-i", "relinked.db")) == in_objects
    built.optscope("merge", "-o", "both.db", "bfd.db", "lld.db", "bfd.db")
    built.optscope("export", "recording", "-i", "both.db", "-o", "shared.db")
    for by in "function", "line":
        both = size(built, by, "-i", "shared.db")
        assert total(both) == program_bytes(built, "bfd") + program_bytes(built, "lld")
        assert "resized" not in str(both["rows"])


def test_a_crate_is_a_package_and_build_scripts_do_not_count(project):
    need_rust()
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    project.write("c/Cargo.toml", manifest.format("my-app") + '[dependencies]\npart.path = "p"\n')
    project.write("c/p/Cargo.toml", manifest.format("part"))
    project.write("c/build.rs", "fn main() {}\n")
    project.write("c/p/src/lib.rs", "#[inline(never)] pub fn f(n: usize) -> usize { n / 7 }\n")
    project.write("c/src/main.rs", 'fn main() { println!("{}", part::f(std::env::args().len())) }')
    project.record("cd c && cargo build -q --release --offline", "--collect", "time")
    app = "c/target/release/my-app"
    answer = size(project, "package")
    assert total(answer) == program_bytes(project, app)
    code = {row["package"]: row["code_bytes"] for row in answer["rows"]}
    (function,) = (n for name, n in project.symbol_sizes(app).items() if "4part1f" in name)
    assert code["part"] == function and code["std"] > code["my_app"] > 0
    assert f"bytes in {app}: code" in project.optscope("size").stdout


def test_a_linker_that_only_prints_its_version_links_nothing(project):
    need_llvm(22)
    project.run("clang-22 main.c mixed.c")
    project.record(
        "ld -v && clang-22 -Wl,--version && clang-22 -O1 -c loops.c", "--collect", "time"
    )
    assert total(size(project, "function")) == sum(project.symbol_sizes("loops.o").values())


def test_the_other_names_of_a_destructor_are_not_folded_code(project):
    """clang makes the destructors of A and B aliases of Z's."""
    need_llvm(22)
    project.write(
        "a.cpp",
        "struct Z { ~Z(); }; struct A : Z { ~A(); }; struct B : Z { ~B(); };\n"
        "volatile int n; Z::~Z() { n = 1; } A::~A() {} B::~B() {}",
    )
    project.record("clang++-22 -O2 -shared -fPIC a.cpp -o a.so", "--collect", "time")
    assert len({at for at, _, name in symbols(project, "a.so") if name.endswith("Ev")}) == 1
    answer = size(project, "function", "--function", "~")
    assert [row["function"] for row in answer["rows"]] == ["Z::~Z()"]
    assert size(project, "function")["folded_bytes"] == 0
