"""Whatever a command suggests after "Next:" must work, on every kind of recording."""

import re
import shlex

import pytest
from harness import OPTSCOPE, Project, in_matrix_unless, need_llvm

# Two static functions and two overloads share a name, and two files share a base name. The
# hottest line is in a header.
FILES = {
    "mix.h": "inline int mix(int s, int x) { return (s * 31 + x / SIZE) % (x | 1); }\n",
    "a/util.cpp": """#include "../mix.h"
static int work(int *v, int n) {
  int s = 0;
  for (int i = 0; i < n; i++)
    s = mix(s, v[i]);
  return s;
}
int other(int *, int);
float total(float *v, int n) {
  float s = 0;
  for (int i = 0; i < n; i++)
    s += v[i];
  return s;
}
int total(int *v, int n) { return work(v, n) + other(v, n); }
int same(int x) { return x; }
int main() {
  static int v[1000];
  int s = 0;
  for (int i = 0; i < 6000; i++)
    s += total(v, 1000 - i % 2), v[i % 1000] = s;
  return s == 7;
}
""",
    "b/util.cpp": """
__attribute__((noinline)) static int work(int *v, int n) {
  for (int i = 0; i < n; i++)
    v[i] = v[i] * SIZE + v[n - i - 1];
  return v[0];
}
int other(int *v, int n) { return work(v, n); }
""",
}
BUILD = "clang++-22 -O2 -fuse-ld=lld {} -DSIZE={} a/util.cpp b/util.cpp -o app"
APART = "for f in a b; do clang++-22 -O2 {} -DSIZE={} -c $f/util.cpp -o $f/util.o; done"


def recorded(flags="", *options, env=None):
    return lambda project, size: project.record(BUILD.format(flags, size), *options, env=env)


def imported(flag, pattern):
    def make(project, size):
        project.run(APART.format(flag, size))
        project.run(f"{OPTSCOPE} import a/{pattern} b/{pattern}")

    return make


def then(first, *commands):
    def make(project, size):
        first(project, size)
        for command in commands:
            project.run(command.replace("optscope ", f"{OPTSCOPE} "))

    return make


STRIP = "optscope export recording --without sources,inputs -o bare.db && mv bare.db optscope.db"
PORTABLE = {"OPTSCOPE_TIER": "portable"}
KINDS = {
    "profiled": then(recorded("-g", "--collect", "+bytes,+frontend"), "optscope profile -- ./app"),
    "profiled without lines": then(recorded(), "optscope profile -- ./app"),
    "without code": then(recorded(), STRIP),
    "times only": recorded("", "--collect", "time"),
    "thin LTO without locations": recorded("-flto=thin"),
    "full LTO": recorded("-g -flto"),
    "unoptimized": recorded("-O0"),
    "portable": recorded(env=PORTABLE),
    "portable, from elsewhere": then(recorded(env=PORTABLE), "rm -r $XDG_CACHE_HOME/optscope/runs"),
    "imported remarks": imported("-fsave-optimization-record", "*.yaml"),
    "imported traces": imported("-ftime-trace -ftime-trace-granularity=0", "*.json"),
}
COMMANDS = [
    "summary",
    *(f"top --by {key}" for key in ("function", "pass", "module", "package", "template", "header")),
    *(f"top --hot --by {key}" for key in ("function", "line")),
    *(f"size --by {key}" for key in ("function", "file", "line", "inlinee")),
    *(f"remarks --by {key}" for key in ("pass", "name", "kind", "file", "function", "module")),
    "remarks",
    "remarks --hidden --sort location",
    "top --inclusive",
    "why --try 0",
    "why --slow",
    "history _Z4samei",
    "history work --module b/util.cpp",
    "blame a/util.cpp:12",
    "blame b/util.cpp:4",
    "diff old.db optscope.db",
    "diff old.db optscope.db --function work --module b/util.cpp",
]


def suggestions(output):
    for line in re.findall(r"^(?:optscope: )?[Nn]ext: (optscope .*)$", output, re.M):
        yield from (tuple(shlex.split(command)[1:]) for command in line.split(", or "))


@pytest.mark.parametrize("kind", in_matrix_unless(["profiled"], KINDS))
def test_every_suggested_command_works(tmp_path, kind):
    need_llvm(22)
    project = Project(tmp_path / "project")
    for name, text in FILES.items():
        project.write(name, text)
    KINDS[kind](project, 8)
    project.run("mv optscope.db old.db")
    KINDS[kind](project, 7)
    queue = [(tuple(command.split()), None) for command in COMMANDS]
    answers, refused = {}, []
    for words, origin in queue:  # it grows as commands suggest others
        if words not in answers:
            done = answers[words] = project.optscope(*words, status=None)
            queue += [(suggested, words) for suggested in suggestions(done.stdout)]
        if origin and answers[words].returncode:
            refused.append(f"{shlex.join(origin)} -> {shlex.join(words)}: {answers[words].stderr}")
    assert len(queue) > len(COMMANDS)
    assert not refused, "".join(refused)
