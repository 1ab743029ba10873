"""SARIF as GitHub's code scanning takes it, and the manual's workflow."""

import gzip
import json
import re

import jsonschema
import yaml
from harness import ROOT, downloaded, need, need_llvm


def results(project, *options):
    (schema,) = downloaded("sarif_schema").glob("*.json")
    log = json.loads(project.optscope("export", "sarif", *options).stdout)
    jsonschema.validate(log, json.loads(schema.read_text()))
    (run,) = log["runs"]
    assert run["columnKind"] == "utf16CodeUnits"
    for rule in run["tool"]["driver"]["rules"]:
        assert all(rule[key]["text"] for key in ("shortDescription", "fullDescription", "help"))
    return run["results"]


def place(result):
    return result["locations"][0]["physicalLocation"]


def remark(text, line=1):
    location = f"DebugLoc: {{File: a.c, Line: {line}, Column: 1}}\n" if line else ""
    head = f"--- !Missed\nPass: inline\nName: TooCostly\n{location}Function: f\n"
    return f"{head}Args:\n  - String: '{text}'\n...\n"


def test_columns_count_utf16_units(project):
    need_llvm(22)
    line = "void f(float *a, int n) { /* é😀 */ for (int i = 0; i < n; i++) a[i]++; }"
    project.write("a.c", line)
    project.record("clang-22 -O2 -c a.c")
    (result,) = results(project, "--pass", "loop-vectorize", "--kind", "passed")
    region = place(result)["region"]
    units = line.encode("utf-16-le")[2 * region["startColumn"] - 2 : 2 * region["endColumn"] - 2]
    assert units.decode("utf-16-le") == line[line.index("for") :]


def test_braces_and_links_are_escaped(project):
    project.write("a.opt.yaml", remark("f::{lambda()#1} {0}") + remark("a::operator[](int)", 2))
    project.optscope("import", "a.opt.yaml")
    texts = [result["message"]["text"] for result in results(project, "--all")]
    assert texts == ["f::{{lambda()#1}} {{0}}", r"a::operator\[\](int)"]


def test_every_result_has_a_file_and_a_line(project):
    need_llvm(22)
    project.write("a.c", "static int g(int x) { return x + 1; }\nint f(int x) { return g(x); }")
    project.run("clang-22 -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c")
    project.record("opt-22 -O2 a.ll -o /dev/null")
    assert project.remarks("--all") and not results(project, "--all")
    assert "no source file" in project.optscope("export", "sarif", "--all").stderr
    project.record("clang-22 -O2 -c a.c", "-o", "c.db")
    found = results(project, "--all", "-i", "c.db")
    assert len(found) == len(project.remarks("--all", "-i", "c.db"))
    assert {place(result)["artifactLocation"]["uri"] for result in found} == {"a.c"}
    assert all(place(result)["region"]["startLine"] >= 1 for result in found)


def test_there_are_no_more_results_than_github_takes(project):
    project.write("a.opt.yaml", "".join(remark(f"call {n}", n) for n in range(1, 25_101)))
    project.optscope("import", "a.opt.yaml")
    done = project.optscope("export", "sarif")
    assert len(json.loads(done.stdout)["runs"][0]["results"]) == 25_000
    assert "25000 of 25100" in done.stderr and len(gzip.compress(done.stdout.encode())) < 10**7
    everything = project.optscope("export", "sarif", "--limit", "0").stdout
    assert len(json.loads(everything)["runs"][0]["results"]) == 25_100


def test_the_workflow_may_use_a_checkout_of_another_user(project):
    need("git")
    text = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/diff.md").read_text(), re.S)[1]
    scripts = [step.get("run", "") for step in yaml.safe_load(text)["jobs"]["compare"]["steps"]]
    before = scripts[: next(i for i, script in enumerate(scripts) if "ci/compare" in script)]
    project.run("git init -q")
    env = {
        "HOME": str(project.tmp),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GITHUB_WORKSPACE": str(project),
        "GIT_TEST_ASSUME_DIFFERENT_OWNER": "1",
    }
    assert "safe.directory" in project.run("git status", env=env, status=128).stderr
    project.run("\n".join([*before, "git status"]), env=env)
