"""What plain `record` keeps of the earlier recording after an incremental build."""

import pytest
from harness import need, need_rust
from test_update import assert_adds_up, ids

MAKE = ["make", "-s", "CC=clang-22"]
SOURCES = ["a.c", "b.c", "c.c", "d.c"]


def write_source(project, name, factor=2):
    body = f"for (int i = 0; i < n; i++) p[i] *= {factor};"
    project.write(name, f"void {name[0]}(int *p, int n) {{ {body} }}\n")


def edit(project, name):
    write_source(project, name, factor=7)
    (project / name).with_suffix(".o").unlink()  # file times may be too coarse for make


@pytest.fixture
def tree(project):
    for name in SOURCES:
        write_source(project, name)
    project.write(
        "Makefile",
        "CFLAGS = -O2\nOUT = .\nall: $(patsubst %.c,$(OUT)/%.o,$(wildcard ?.c))\n"
        "$(OUT)/%.o: %.c\n\t$(CC) $(CFLAGS) -c $< -o $@\n",
    )
    return project


def test_incremental_builds_keep_the_full_recording(tree):
    tree.record(MAKE)
    full, remarks = ids(tree), len(tree.sql("SELECT 1 FROM remarks WHERE module = 'd.c'"))
    edit(tree, "a.c")
    assert "new: a.c; 3 modules kept" in tree.record(MAKE).stderr
    edit(tree, "b.c")
    tree.record([*MAKE, "-j2"])
    assert tree.module_names() == SOURCES
    assert all(ids(tree)[name, "compile"] == full[name, "compile"] for name in ("c.c", "d.c"))
    assert len(tree.sql("SELECT 1 FROM remarks WHERE module = 'd.c'")) == remarks > 0
    summary = tree.summary()
    assert (summary["new_modules"], summary["kept_modules"]) == (["b.c"], 3)
    assert summary["warnings"] == []
    assert "new: b.c; 3 modules kept" in tree.optscope("summary").stdout
    assert "*= 7" in tree.optscope("annotate", "b.c").stdout
    assert [row["exact"] for row in tree.json("replay")["rows"]] == [True] * 4
    assert_adds_up(tree)
    assert tree.summary("-i", "optscope.db.old")["modules"] == 4
    changes = tree.json("diff", "optscope.db.old", "optscope.db")["rows"]
    assert {row["module"] for row in changes if row["change"] == "size" and row["key"]} == {"b.c"}


def test_new_and_deleted_sources(tree):
    tree.record(MAKE)
    write_source(tree, "e.c")
    (tree / "a.c").unlink()  # its object stays behind
    tree.record(MAKE)
    assert tree.module_names() == ["b.c", "c.c", "d.c", "e.c"]
    assert_adds_up(tree)


def test_a_clean_build_keeps_nothing(tree):
    tree.record(MAKE)
    tree.run("rm ?.o")
    tree.record([*MAKE, "a.o"])
    assert tree.module_names() == ["a.c"] and len(tree.sql("SELECT * FROM runs")) == 1


def test_another_target_adds_to_the_recording(tree):
    tree.record([*MAKE, "a.o"])
    tree.record([*MAKE, "b.o", "c.o", "d.o"])
    assert tree.module_names() == SOURCES


def test_another_configuration_starts_a_new_recording(tree):
    tree.record(MAKE)
    tree.run("mkdir small")
    assert "another build" in tree.record([*MAKE, "OUT=small", "CFLAGS=-Os"]).stderr
    assert [module["opt_level"] for module in tree.top("module")] == ["Os"] * 4


def test_single_compiles_do_not_displace_a_whole_build(tree):
    tree.record(MAKE)
    for level in "13":
        tree.record(f"clang-22 -O{level} -c main.c")
    assert tree.module_names() == [*SOURCES, "main.c"]


def test_fresh_keeps_nothing(tree):
    tree.record(MAKE)
    edit(tree, "a.c")
    tree.record(MAKE, "--fresh")
    assert tree.module_names() == ["a.c"]


def test_an_output_that_was_rebuilt_unrecorded_is_named_until_it_is_recorded(tree):
    tree.record(MAKE)
    edit(tree, "a.c")
    tree.run("rm b.o")  # it comes back with the same contents
    tree.run(MAKE)
    edit(tree, "c.c")
    tree.record(MAKE)
    (warning,) = tree.summary()["warnings"]
    assert warning.startswith("a.o changed outside a recorded compile")
    tree.run("rm a.o")
    tree.record(MAKE)
    assert tree.summary()["warnings"] == [] and tree.module_names() == SOURCES


def test_objects_that_the_build_deletes_stay_recorded(tree):
    tree.write(
        "Makefile",
        "all: a.a b.a c.a\n%.a: %.c\n\t$(CC) -c $< -o $$$$.o; ar rc $@ $$$$.o; rm $$$$.o\n",
    )
    tree.record(MAKE)
    tree.run("rm a.a")
    tree.record(MAKE)
    assert tree.module_names() == ["a.c", "b.c", "c.c"]


def test_an_incremental_build_keeps_the_root(tree):
    tree.record(MAKE, "--root", "..")
    edit(tree, "a.c")
    tree.record(MAKE)
    assert tree.module_names() == [f"project/{name}" for name in SOURCES]


def test_a_link_finds_the_compiles_of_an_earlier_run(tree):
    for name in "ab":
        helper = f"__attribute__((noinline)) static int helper(int x) {{ return x * {ord(name)}; }}"
        tree.write(f"{name}.c", f"{helper}\nint {name}(int x) {{ return helper(x); }}\n")
    tree.write(
        "Makefile",
        "CFLAGS = -O2 -flto=thin -fPIC\nlib.so: a.o b.o\n"
        "\t$(CC) $(CFLAGS) -shared -fuse-ld=lld -Wl,--thinlto-cache-dir=cache $^ -o $@\n",
    )

    def keys():
        return sorted((row["key"], row["phase"]) for row in tree.functions())

    tree.record(MAKE)
    full = keys()
    tree.run("sed -i s/97/5/ a.c; rm a.o")
    tree.record(MAKE)
    assert keys() == full and tree.other_warnings() == []


def test_cargo_keeps_dependencies_and_drops_a_replaced_version(project):
    need_rust()
    cargo = ["cargo", "build", "-q", "--offline", "--release", "--manifest-path=crate/Cargo.toml"]

    def crates():
        return sorted(row["subject"] for row in project.sql("SELECT subject FROM processes"))

    project.record(cargo)
    project.run("echo >> crate/src/main.rs")
    project.record(cargo)
    assert crates() == ["drawing", "shapes"] and project.summary()["kept_modules"]
    project.run("""sed -i 's/^version = .*/version = "9.0.0"/' crate/Cargo.toml""")
    project.record(cargo)
    assert crates() == ["drawing", "shapes"] and project.summary()["kept_modules"]


def test_a_killed_incremental_build_is_rescued_into_the_full_recording(tree):
    tree.record(MAKE)
    edit(tree, "a.c")
    assert tree.record(f"{' '.join(MAKE)}; kill -9 $PPID", status=None).returncode == -9
    (folder,) = tree.tmp.glob("optscope-*")
    tree.optscope("import", folder)
    assert tree.module_names() == SOURCES and tree.summary()["new_modules"] == ["a.c"]
    assert_adds_up(tree)


def test_sources_stay_out_of_an_incremental_build_and_an_import(tree):
    tree.record(MAKE, "--no-sources")
    edit(tree, "a.c")
    tree.record(MAKE)
    tree.run("clang-22 -O2 -c loops.c -fsave-optimization-record")
    tree.optscope("import", "--update", "loops.opt.yaml")
    assert tree.summary()["sources"] == 0 and tree.module_names() == [*SOURCES, "loops"]


def test_no_sources_also_holds_for_the_modules_that_are_kept(tree):
    tree.record(MAKE)
    edit(tree, "a.c")
    tree.record(MAKE, "--no-sources")
    assert tree.summary()["sources"] == 0 and tree.module_names() == SOURCES
    assert tree.summary("-i", "optscope.db.old")["sources"] == 4


def test_remarks_say_which_modules_have_none(tree):
    tree.record(MAKE, "--collect", "time")
    edit(tree, "a.c")
    tree.record(MAKE)
    (warning,) = tree.json("remarks")["warnings"]
    assert "3 modules, such as b.c" in warning


def size_gate(tree, status):
    done = tree.optscope("diff", "base.db", "optscope.db", "--fail-on", "size:+5%", status=status)
    return done.stdout


def test_a_build_that_only_hits_a_cache_fails_the_gate(tree):
    need("ccache")
    make = ["make", "-s", "CC=ccache clang-22"]
    tree.write("b.c", "char big[1 << 20] = {1};\n")
    tree.run([*make, "b.o"])
    edit(tree, "b.c")
    tree.record(make)
    tree.run("cp optscope.db base.db; rm b.o")
    tree.write("b.c", "char big[1 << 20] = {1};\n")
    tree.record(make)
    assert "Missing (cache)" in size_gate(tree, 1) and "Missing (outdated)" in size_gate(tree, 1)


def test_a_cache_hit_on_a_recorded_object_is_no_gap(tree):
    need("ccache")
    make = ["make", "-s", "CC=ccache clang-22"]
    tree.record(make)
    tree.run("cp optscope.db base.db; rm a.o c.o; echo 'typedef int more;' >> c.c")
    tree.record(make)
    assert "direct_cache_hit\t1" in tree.run("ccache --print-stats").stdout
    assert tree.summary()["warnings"] == [] and "Missing" not in size_gate(tree, 0)


def test_a_build_whose_only_compile_fails_loses_nothing_and_fails_the_gate(tree):
    tree.record(MAKE)
    tree.run("cp optscope.db base.db; rm b.o; echo error >> b.c")
    tree.record(MAKE, status=2)
    assert "Missing (build)" in size_gate(tree, 1) and tree.module_names() == SOURCES
    write_source(tree, "b.c")
    tree.record(MAKE)
    size_gate(tree, 0)
    before = (tree / "optscope.db").read_bytes()
    assert "left as it was" in tree.record(MAKE).stderr
    assert (tree / "optscope.db").read_bytes() == before


def test_assembled_data_does_not_pass_the_size_gate(tree):
    tree.record("clang-22 -c a.c", "-o", "base.db")
    tree.write("data.S", ".data\n.zero 4200000\n")
    tree.record("clang-22 -c a.c data.S")
    assert "Missing (assembly)" in size_gate(tree, 1)
    tree.optscope("diff", "base.db", "optscope.db", "--fail-on", "lost-vectorization")
    tree.record("clang-22 -c -save-temps a.c", "--fresh")
    assert "assembled" not in tree.warnings()


def test_an_export_does_not_replace_a_real_recording(tree):
    tree.record(MAKE)
    tree.run("cp optscope.db full.db")
    for _ in range(2):
        tree.optscope("export", "recording", "-o", "shared.db")
    assert "--force" in tree.optscope("export", "recording", "-o", "full.db", status=2).stderr
    assert (tree / "full.db").read_bytes() == (tree / "optscope.db").read_bytes()
