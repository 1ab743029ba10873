#!/usr/bin/env python3
"""What does sampling cost, and what is its profile worth to clang? On Lua."""

import argparse
import shutil
import statistics
import sys
from pathlib import Path

import entry
import instructions
import measure
from process import BenchError, Command, output, run
from report import Report
from workloads import CLANG, WORKLOADS

LUA = WORKLOADS["lua"]
PROBES = ["-g", "-fpseudo-probe-for-profiling"]
LINES = ["-g", "-fdebug-info-for-profiling"]
MAP = ["-fbasic-block-address-map"]
BUILDS = {
    "probes": PROBES,
    "probes, address map": PROBES + MAP,
    "lines": LINES,
    "lines, address map": LINES + MAP,
}

# Each takes a number of rounds. They share no code, and the second is never sampled.
TRAINING = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local Point = {}
Point.__index = Point
function Point:plus(p) return setmetatable({x = self.x + p.x, y = self.y + p.y * 0.5}, Point) end
local total = 0
for round = 1, tonumber(arg[1]) do
  total = total + fib(21)
  local numbers, words, counts = {}, {}, {}
  for i = 1, 3000 do numbers[i] = (i * 7919 + round) % 3001 end
  table.sort(numbers)
  for i, n in ipairs(numbers) do words[#words + 1] = "w" .. n % 97 end
  for word in table.concat(words, " "):gmatch("%w+") do counts[word] = (counts[word] or 0) + 1 end
  for word, count in pairs(counts) do total = total + #word * count end
  local p = setmetatable({x = 1, y = 2}, Point)
  for i = 1, 5000 do p = p:plus({x = i, y = math.floor(i / 3)}) end
  total = total + p.x
end
print(total)
"""
OTHER = """
local function tree(depth)
  if depth == 0 then return {} end
  return {left = tree(depth - 1), right = tree(depth - 1)}
end
local function size(t) return t.left and 1 + size(t.left) + size(t.right) or 1 end
local function queens(n, row, placed)
  if row > n then return 1 end
  local found = 0
  for column = 1, n do
    local free = true
    for r = 1, row - 1 do
      if placed[r] == column or math.abs(placed[r] - column) == row - r then free = false break end
    end
    if free then placed[row] = column found = found + queens(n, row + 1, placed) end
  end
  return found
end
local total = 0
for _ = 1, tonumber(arg[1]) do
  total = total + size(tree(12)) + queens(7, 1, {})
  local sieve, text = {}, ""
  for i = 2, 20000 do
    if not sieve[i] then
      for multiple = 2 * i, 20000, i do sieve[multiple] = true end
      text = text:sub(-40) .. string.format("%d,", i)
    end
  end
  total = total + #text:gsub(",", ""):upper()
end
print(total)
"""


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.report = Report(options.json)
        shutil.copytree(LUA.sources(options.cache) / "src", folder, dirs_exist_ok=True)
        (folder / "training.lua").write_text(TRAINING)
        (folder / "other.lua").write_text(OTHER)

    def command(self, *words: str) -> Command:
        return Command(list(words), self.folder)

    def optscope(self, *arguments: str) -> Command:
        return self.command(str(self.options.optscope), *arguments)

    def compile(self, flags: list[str]) -> Command:
        sources = sorted(f.name for f in self.folder.glob("l*.c") if f.name != "luac.c")
        # A fixed seed for its hash tables, or the counts would differ from run to run.
        fixed = ["-Dluai_makeseed(L)=1", "-Dl_randomizePivot()=0"]
        return self.command(CLANG, "-O2", *fixed, *flags, *sources, "-lm", "-o", "lua")

    def count_other(self) -> tuple[int, str]:
        output(self.command("strip", "--strip-debug", "lua"))  # valgrind 3.19 fails on DWARF 5
        command = self.command("./lua", "other.lua", "10")
        with measure.scratch(self.folder) as profiles:
            return instructions.count(command, profiles).total, output(command)


def measure_cost(bench: Bench) -> None:
    output(bench.compile(["-gline-tables-only"]).under(*bench.optscope("record", "--").argv))
    # The program reports its own time, in which the kernel's work for each sample is included.
    script = "arg = {'300'} dofile('training.lua') print(os.clock())"
    plain = bench.command("./lua", "-e", script)
    sampled = plain.under(*bench.optscope("profile", "--").argv)
    whole: dict[str, list[float]] = {"plain": [], "sampled": []}

    def own_s(name: str, command: Command) -> float:
        result = run(command)
        whole[name].append(result.cpu_s)
        return float(result.stdout.split()[-1])

    own = measure.alternate(
        {"plain": lambda: own_s("plain", plain), "sampled": lambda: own_s("sampled", sampled)},
        bench.options.rounds,
    )
    bench.report.table("cost", "Sampling Lua", "CPU of", "plain", "sampled", "added")
    for name, seconds in ("Lua", own), ("Lua and optscope", whole):
        added = measure.median_ratio(seconds["sampled"], seconds["plain"]) - 1
        cells = [f"{statistics.median(seconds[side]):.2f} s" for side in ("plain", "sampled")]
        bench.report.row(name, *cells, f"{added:+.1%}", of=name, cpu_s=seconds)


def measure_gain(bench: Bench) -> None:
    output(bench.compile([]))
    plain, answer = bench.count_other()
    title = "Lua rebuilt with the exported profile, on another script"
    bench.report.table("gain", title, "profile by", "instructions", "fewer")
    bench.report.row("none: `-O2`", f"{plain:,}", "", build="plain", instructions=plain)
    for name in bench.options.builds:
        flags = BUILDS[name]
        output(bench.compile(flags))
        (bench.folder / "gain.db").unlink(missing_ok=True)
        output(bench.optscope("profile", "-o", "gain.db", "--", "./lua", "training.lua", "1500"))
        output(bench.optscope("export", "sample-profile", "-i", "gain.db", "-o", "lua.prof"))
        output(bench.compile([*flags, "-fprofile-sample-use=lua.prof"]))
        count, printed = bench.count_other()
        if printed != answer:
            raise BenchError(f"the rebuilt Lua printed {printed!r}, and the plain one {answer!r}")
        fewer = 1 - count / plain
        cells = (f"{count:,}", f"{fewer:.1%}")
        bench.report.row(name, *cells, build=name, instructions=count)


MEASURES = {"cost": measure_cost, "gain": measure_gain}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    entry.add_list(parser, "builds", BUILDS)
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
