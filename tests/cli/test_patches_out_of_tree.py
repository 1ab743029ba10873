"""Patches of a build whose sources are not below its folder, applied with patch and with git."""

import json
import shlex

import pytest
from harness import need, need_llvm, need_to_work

# Where the sources are, and where the build runs.
LAYOUTS = [("src", "build"), (".", "build"), ("top/src", "out/release/x86")]


def enter(project, folder):
    top = project.path
    project.path = top / folder
    project.path.mkdir(parents=True, exist_ok=True)
    return top


def assert_applies(project, top, patch, folder, source):
    need("git")
    original = source.read_text()
    project.run(["git", "init", "-q", str(top)])
    changed = set()
    for program in [["patch", "-p1", "-d", folder], ["git", "-C", folder, "apply"]]:
        project.run(program, input=patch)
        changed.add(source.read_text())
        source.write_text(original)
    assert len(changed) == 1 and original not in changed


@pytest.mark.parametrize("sources, build", LAYOUTS)
def test_why(project, sources, build):
    need_llvm(22)
    project.write(f"{sources}/image.c", (project / "loops.c").read_text())
    top = enter(project, build)
    source = top / sources / "image.c"
    project.record(["clang-22", "-O2", "-c", "../" * len(build.split("/")) + f"{sources}/image.c"])
    (row,) = project.json("why", "image.c:3")["rows"]
    assert_applies(project, top, row["patch"], row["patch_folder"], source)
    printed = project.optscope("why", "image.c:3", "--patch", "fix it.patch").stdout
    (command,) = [line[6:] for line in printed.splitlines() if line.startswith("Next: ")]
    assert shlex.split(command)[0] == "patch"
    project.run(command)
    assert "*restrict im" in source.read_text()


def test_why_build(project):
    need_llvm(22)
    project.write("src/a.cpp", "#include <complex>\nint main() { return 0; }\n")
    top = enter(project, "build")
    project.record("clang++-22 -c ../src/a.cpp", "--collect", "+frontend")
    answer = project.json("why", "--build", "--kind", "include", "--try", "0")
    patch = answer["rows"][0]["edit"]["patch"]
    assert_applies(project, top, patch, answer["patch_folder"], top / "src/a.cpp")


# The loop is hot, but it runs for a fixed time. So its fix is tried and not kept.
BENCHMARK = """#include <stdio.h>
#include <time.h>
struct image { unsigned char *pixels; int count; };
__attribute__((noinline)) void brighten(struct image *image, int by) {
  for (int i = 0; i < image->count; i++)
    image->pixels[i] += by;
}
unsigned char pixels[1 << 16];
int main(void) {
  struct image image = {pixels, sizeof pixels};
  while (clock() < CLOCKS_PER_SEC / 20)
    brighten(&image, 3);
  puts("done");
}
"""


@pytest.mark.matrix
def test_tune_also_for_a_change_that_is_not_kept(project):
    need_llvm(22)
    need_to_work("user namespaces", "unshare --user --map-root-user --mount true")
    project.write("src/a.c", BENCHMARK)
    top = enter(project, "build")
    build = "clang-22 -O2 ../src/a.c -o app"
    answer = json.loads(project.optscope("tune", "--json", "--with", build, "--", "./app").stdout)
    rows = [row for row in answer["rows"] if row["edit"]["patch"]]
    assert rows and not any(row["kept"] for row in rows)
    for row in rows:
        assert_applies(project, top, row["edit"]["patch"], answer["patch_folder"], top / "src/a.c")
