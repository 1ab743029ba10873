"""What the tests of `diff` share: two checkouts, their recordings, and the rows between them."""

import re

BRIGHTEN = """\
struct image { unsigned char *px; int n; };
void brighten(struct image *restrict im) {
  for (int i = 0; i < im->n; i++)
    im->px[i] += 10;
}
void grow(int *restrict a, int n) {
  for (int i = 0; i < n; i++)
    a[i] += 3;
}
float dot(const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * a[i];
  return sum;
}
"""
ALIASED = BRIGHTEN.replace("image *restrict im", "image *im")

ALL_GATES = ("--fail-on", "lost-vectorization,lost-inlining,size:+0%,time:+20%,stack:+0%")


def checkout(project, side, files, command, *flags, **options):
    """Writes the files into a folder of their own, and records the command there as SIDE.db."""
    for name, text in files.items():
        project.write(f"{side}/{name}", text)
    words = ("--quiet", "--root", side, "-o", f"{side}.db", *flags)
    project.record(f"cd {side} && {command}", *words, **options)


def two_checkouts(project, old, new, command, *flags):
    checkout(project, "old", old, command, *flags)
    checkout(project, "new", new, command, *flags)


def diff(project, *arguments, old="old.db", new="new.db"):
    return project.json("diff", old, new, *arguments)


def changes(project, *kinds, **sides):
    """Without kinds, all but those of time."""
    rows = diff(project, **sides)["rows"]
    return [r for r in rows if (r["change"] in kinds if kinds else r["change"] != "time")]


def gate(project, rule, status, old="old.db", new="new.db"):
    return project.optscope("diff", old, new, "--fail-on", rule, status=status)


def with_comment(text):
    return "// a comment\n" + text


def size_changes(old, new):
    """Of two tables of sizes from llvm-nm, by symbol."""
    pairs = {name: (old.get(name, 0), new.get(name, 0)) for name in old | new}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def calls_in(project, file, function):
    listing = project.run(["llvm-objdump-22", "-dr", f"--disassemble-symbols={function}", file])
    return set(re.findall(r"R_X86_64_PLT32\s+(\w+)", listing.stdout))


def llvm_size(project, *files):
    """Text, data and bss, over all the files."""
    lines = project.run(["llvm-size-22", "--common", "--totals", *files]).stdout.splitlines()
    return [int(figure) for figure in lines[-1].split()[:3]]
