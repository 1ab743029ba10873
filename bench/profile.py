#!/usr/bin/env python3
"""What does sampling cost, and what is its profile worth to clang?"""

import argparse
import re
import shutil
import statistics
import sys
from functools import partial
from pathlib import Path

import entry
import instructions
import measure
from decoders import DECODERS, HELD_OUT
from process import BenchError, Command, output, run
from report import Report
from workloads import CLANG, WORKLOADS

LUA = WORKLOADS["lua"]
PROBES = ["-g", "-fpseudo-probe-for-profiling"]
LINES = ["-g", "-fdebug-info-for-profiling"]
RATE = "10000"  # so that 3 s give as many samples as half a minute at the default rate
MAP = ["-fbasic-block-address-map"]
# The flags of the sampled build. The name starts with the profile's basis.
BUILDS = {
    "lines": LINES,
    "lines, of a build with probes": PROBES + MAP,
    "probes": PROBES + MAP,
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

    def profile(self, program: Command, build: str) -> list[str]:
        """Samples the program, and returns the flags that the export says to rebuild with."""
        recording, profile = (str(program.folder / name) for name in ("gain.db", "gain.prof"))
        Path(recording).unlink(missing_ok=True)
        output(program.under(*self.optscope("profile", "-F", RATE, "-o", recording, "--").argv))
        options = "--basis", build.split(",")[0], "-i", recording, "-o", profile
        export = self.optscope("export", "sample-profile", *options)
        said = output(export.under("sh", "-c", '"$@" 2>&1', "sh"))
        return str(re.findall("compile with (.*)", said)[0]).replace("FILE", profile).split()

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
        output(bench.compile(BUILDS[name]))
        output(bench.compile(bench.profile(bench.command("./lua", "training.lua", "500"), name)))
        count, printed = bench.count_other()
        if printed != answer:
            raise BenchError(f"the rebuilt Lua printed {printed!r}, and the plain one {answer!r}")
        fewer = 1 - count / plain
        cells = (f"{count:,}", f"{fewer:.1%}")
        bench.report.row(name, *cells, build=name, instructions=count)


def time_decoder(bench: Bench, name: str) -> dict[str, float]:
    """The CPU time of each rebuilt decoder on its other input, over that of the plain one."""
    decoder, folder = DECODERS[name], bench.folder / name
    decoder.prepare(bench.options.cache, folder)
    decoder.build(folder, "plain", [])

    def lasting(seconds: float, data: str) -> list[str]:
        one, ten = (run(Command(["./plain", data, times], folder)).cpu_s for times in ("1", "11"))
        return [data, str(max(1, round(10 * seconds / (ten - one))))]

    decoder.build(folder, "counting", ["-fprofile-generate=counts"])
    output(Command(["./counting", *lasting(0.3, "training.input")], folder))
    output(Command(["llvm-profdata-22", "merge", "counts", "-o", "counts.prof"], folder))
    decoder.build(folder, "instrumented", ["-fprofile-use=counts.prof"])
    for build in bench.options.builds:
        decoder.build(folder, "sampled", BUILDS[build])
        sampled = Command(["./sampled", *lasting(3, "training.input")], folder)
        decoder.build(folder, build, bench.profile(sampled, build))

    arguments = lasting(0.03, "other.input")
    builds = ["instrumented", *bench.options.builds]
    programs = {build: Command([f"./{build}", *arguments], folder) for build in ("plain", *builds)}
    if len({output(program) for program in programs.values()}) != 1:
        raise BenchError(f"the builds of {name} do not all print the same")
    timers = {build: partial(lambda p: run(p).cpu_s, each) for build, each in programs.items()}
    seconds = measure.alternate(timers, 5 * bench.options.rounds)
    return {build: measure.median_ratio(seconds[build], seconds["plain"]) for build in builds}


def measure_decoders(bench: Bench) -> None:
    title = "Decoders rebuilt with a profile: CPU time on another input, against `-O2`"
    columns = "held out", "instrumented PGO", *bench.options.builds
    bench.report.table("decoders", title, "decoder", *columns)
    for name in bench.options.decoders:
        ratios = time_decoder(bench, name)
        cells = (f"{ratio - 1:+.0%}" for ratio in ratios.values())
        held_out = "yes" if DECODERS[name] in HELD_OUT else "no"
        bench.report.row(name, held_out, *cells, decoder=name, cpu_ratios=ratios)


MEASURES = {"cost": measure_cost, "gain": measure_gain, "decoders": measure_decoders}


def main() -> None:
    parser = entry.make_parser(__doc__, MEASURES)
    entry.add_list(parser, "builds", BUILDS)
    entry.add_list(parser, "decoders", DECODERS)
    entry.run(parser, Bench, MEASURES)


if __name__ == "__main__":
    sys.exit(entry.status_of(main))
