"""Which recording a run leaves behind: replacing, keeping and updating."""

from harness import need_rust

MAKE = "make -s CC=clang-22"


def ids(project):
    return {
        (m["module"], m["phase"]): (m["module_id"], m["self_ns"]) for m in project.top("module")
    }


def assert_adds_up(project):
    total = project.summary()["llvm_ns"]
    for by in ("pair", "function", "pass"):
        assert sum(row["self_ns"] for row in project.top(by)) == total


def test_the_replaced_recording_is_kept(project):
    project.record("clang-22 -c main.c")
    first = (project / "optscope.db").read_bytes()
    project.record("clang-22 -c mixed.c")
    assert project.module_names() == ["mixed.c"]
    assert (project / "optscope.db.old").read_bytes() == first


def test_a_run_that_compiles_nothing_leaves_the_recording_alone(project):
    assert "not written" in project.record("true").stderr
    assert not (project / "optscope.db").exists()
    project.record("clang-22 -c main.c")
    first = (project / "optscope.db").read_bytes()
    for command, flags in [("true", []), ("true", ["--update"]), ("gcc -c mixed.c", [])]:
        assert "left as it was" in project.record(command, *flags).stderr
        assert (project / "optscope.db").read_bytes() == first
    assert not (project / "optscope.db.old").exists()


def test_update_replaces_what_was_rebuilt(project):
    project.write("Makefile", "CFLAGS = -O2\nmain: main.o mixed.o\n")
    project.record(MAKE, "--update")
    before = ids(project)
    project.run("sed -i s/ends_in_a_jump/renamed/ mixed.c && rm mixed.o")
    assert "1 recorded now, 1 replaced" in project.record(MAKE, "--update").stderr
    after = ids(project)
    assert after.keys() == before.keys()
    assert after["main.c", "compile"] == before["main.c", "compile"]
    assert after["mixed.c", "compile"] != before["mixed.c", "compile"]
    assert b"ends_in_a_jump" not in (project / "optscope.db").read_bytes()
    assert project.functions("--function", "renamed")
    assert_adds_up(project)


def test_one_source_built_two_ways_is_two_modules(project):
    project.record("clang-22 -O1 -c mixed.c -o static.o && clang-22 -O2 -fPIC -c mixed.c -o pic.o")
    project.record("clang-22 -O3 -fPIC -c mixed.c -o pic.o", "--update")
    assert sorted(module["opt_level"] for module in project.top("module")) == ["O1", "O3"]


def test_update_sees_through_temporary_objects(project):
    for _ in range(3):
        project.record("clang-22 -O1 -flto=thin -fuse-ld=lld mixed.c main.c -o a", "--update")
    assert len(project.top("module")) == 4
    assert len(project.sql("SELECT * FROM runs")) == 1
    assert_adds_up(project)


def test_update_keeps_the_modules_that_a_thinlto_cache_serves(project):
    project.write("extra.c", "int extra(void) { return 1; }\n")
    clang = "clang-22 -O2 -flto=thin"
    link = f"{clang} -fuse-ld=lld -rdynamic -Wl,--thinlto-cache-dir=cache mixed.o main.o extra.o"
    project.record(f"{clang} -c mixed.c main.c extra.c && {link}")
    before = ids(project)
    project.record(f"sed -i s/1/2/ extra.c && {clang} -c extra.c && {link}", "--update")
    after = ids(project)
    assert after.keys() == before.keys()
    assert {name for name, phase in after if after[name, phase] != before[name, phase]} == {
        "extra.c"
    }
    assert_adds_up(project)


def test_update_clears_a_crash_that_was_mended(project):
    project.run("mkfifo never.h && echo '#include \"never.h\"' > a.c")
    project.record(
        "clang-22 -c main.c; clang-22 -c a.c & exec 3>never.h; kill -9 $!; exit 3", status=3
    )
    assert len(project.summary()["warnings"]) == 2
    project.record("cp mixed.c a.c && clang-22 -c a.c", "--update")
    assert project.summary()["warnings"] == [] and project.module_names() == ["a.c", "main.c"]


def test_update_under_cargo(project):
    need_rust()
    cargo = "cd crate && cargo build -q --offline --release"
    project.record(cargo)
    before = ids(project)
    project.record(f"echo >> crate/src/main.rs && {cargo}", "--update")
    after = ids(project)
    assert after.keys() == before.keys()
    assert {
        name.split(".")[0] for name, phase in after if after[name, phase] != before[name, phase]
    } == {"drawing"}


def test_update_refuses_what_is_no_recording_before_the_build(project):
    project.write("optscope.db", "my notes")
    assert "not an optscope recording" in project.record("touch ran", "--update", status=2).stderr
    assert not (project / "ran").exists() and (project / "optscope.db").read_text() == "my notes"


def test_root_names_the_files(project):
    project.record("clang-22 -c mixed.c", "--root", "..")
    assert project.module_names() == ["project/mixed.c"]
    project.record("clang-22 -c main.c", "--update")
    assert project.module_names() == ["project/main.c", "project/mixed.c"]


def test_update_drops_the_codegen_units_that_a_crate_has_lost(project):
    need_rust()
    library = project / "crate/shapes/src/lib.rs"
    original = library.read_text()
    library.write_text(original + "pub mod old { pub fn gone() -> u8 { 7 } }")
    cargo = "cd crate && cargo build -q --offline"
    project.record(cargo)
    assert project.functions("--function", "gone")
    library.write_text(original.replace("radius * radius", "radius.powi(2)"))
    project.record(cargo, "--update")
    assert not project.functions("--function", "gone") and project.functions(
        "--function", "largest"
    )


def test_update_follows_a_rule_that_renames_its_object(project):
    for _ in range(2):
        project.record("clang-22 -c main.c -o main.o.$$ && mv main.o.$$ main.o", "--update")
    assert project.module_names() == ["main.c"]


def test_update_drops_a_source_that_left_its_program(project):
    project.write("extra.c", "int extra(void) { return 1; }\n")
    project.record("clang-22 main.c mixed.c extra.c -o a")
    project.record("clang-22 main.c mixed.c -o a", "--update")
    assert project.module_names() == ["main.c", "mixed.c"]


def test_update_in_a_checkout_that_has_moved(project):
    project.record("clang-22 -c main.c mixed.c")
    project.path = project.path.rename(project.path.parent / "moved")
    project.record("clang-22 -c main.c", "--update")
    assert project.module_names() == ["main.c", "mixed.c"]


def test_a_file_that_is_no_recording_is_not_replaced(project):
    source = (project / "main.c").read_text()
    assert "main.c" in project.record("touch ran", "-o", "main.c", status=2).stderr
    assert not (project / "ran").exists() and (project / "main.c").read_text() == source
