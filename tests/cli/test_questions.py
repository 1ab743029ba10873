"""The table of questions: all front ends agree, and sorting, filtering and paging see all rows."""

import json
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest
from harness import OPTSCOPE, Project, need_llvm, unavailable

TOP_KEYS = "pair function module pass template package header instantiation template-set".split()
SIZE_KEYS = "function template file line inlinee symbol section module package".split()
REMARK_KEYS = "pass name kind file function module".split()
BOTH = "old.db optscope.db"

# The words of a command, as the reference has them; its further words; and the same question as
# the server is asked it. That is None for those that read other files than the recording.
CASES = [
    *((f"top --by {by}", "", f"top?by={by}") for by in TOP_KEYS),
    *((f"top --hot --by {by}", "", f"hot?by={by}") for by in ("function", "line", "binary")),
    *((f"size --by {by}", "", f"size?by={by}") for by in SIZE_KEYS),
    *((f"size --binary --by {by}", "", None) for by in SIZE_KEYS),
    *((f"remarks --by {by}", "", f"remarks?by={by}") for by in REMARK_KEYS),
    ("top --inclusive", "", "inclusive?"),
    ("top --includes", "", "includes?"),
    ("top --critical-path", "", "critical-path?"),
    ("remarks", "--kind missed,passed", "remarks?kind=missed,passed"),
    ("annotate", "loops.c", "annotate?file=loops.c"),
    ("why", "--try 0", "why?try=0"),
    ("why --slow", "", "slow?"),
    ("why --catalogue", "", "catalogue?"),
    ("history", "scale", "history?function=scale"),
    ("ir", "scale --step 1", "ir?function=scale&step=1"),
    ("blame", "scale.c:3", "blame?file=scale.c:3"),
    ("replay", "scale.c", "replay?module=scale.c"),
    ("diff", BOTH, "diff?"),
    ("diff --function", f"scale {BOTH}", "diff-function?function=scale"),
    ("sql", "VALUES(2,'b'),(NULL,'C'),(1.5,'a')", "sql?query=VALUES(2,'b'),(NULL,'C'),(1.5,'a')"),
    ("probes --discriminator", "0x1b200017", "discriminator?discriminator=0x1b200017"),
    ("probes", "probed.o", None),
    ("probes --descriptors", "probed.o", None),
    ("probes --check", "probed.o changed.o", None),
    ("guid", "main scale 0x1234", None),
    ("doctor", "clang-22", None),
]
ONLY_IN_THE_VIEWER = ["functions?", "files?", "compilers?", "breakdown?by=time", "long-passes?"]
ONLY_IN_THE_VIEWER += ["modules?", "results?", "estimates?", "header-graph?", "linked-tree?"]

SCALE = """void scale(int *a, int n) {
  for (int i = 0; i < n; i++)
    a[i] = a[i] * 3 + (n + 0);
}
"""
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    need_llvm(22)
    project = Project(tmp_path_factory.mktemp("questions") / "project")
    project.write("scale.c", SCALE)
    project.write(
        "pairs.cpp", "#include <tuple>\nauto f(int x) { return std::make_tuple(x, 1.0); }\n"
    )
    project.record("clang-22 -O1 -c scale.c loops.c", "-o", "old.db")
    build = "clang-22 -O2 -g hot_loops.c -o app && clang-22 -O2 -c scale.c loops.c pairs.cpp"
    project.record(f"{build}; exit 3", "--collect", "+bytes,+frontend", status=3)
    probed = "clang-22 -O2 -g -fpseudo-probe-for-profiling -c scale.c -o"
    project.write("other/scale.c", SCALE.replace("a[i] =", "if (a[i]) a[i] ="))
    project.run(f"{probed} probed.o && cd other && {probed} ../changed.o")
    project.is_sampled = not project.optscope("profile", "--", "./app", status=None).returncode
    return project


@pytest.fixture(scope="module")
def server(built):
    command = [OPTSCOPE, "view", "--no-open", *BOTH.split()]
    with built.start(command, stdout=subprocess.PIPE, text=True) as process:
        address = process.stdout.readline().strip()

        def ask(question, **more):
            with OPENER.open(f"{address}api/{question}&{urllib.parse.urlencode(more)}") as reply:
                answer = json.load(reply)
            if "rows" in answer:
                table = answer["rows"]
                answer["rows"] = [
                    dict(zip(table["keys"], row, strict=True)) for row in table["rows"]
                ]
            return answer

        try:
            yield ask
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def reference(built):
    """For each command, the type and the heading of each column."""
    parts = re.split(r"^##+ ", built.optscope("--generate", "reference").stdout, flags=re.M)
    return {
        part.split("`")[1]: {
            key: (kind, heading)
            for key, kind, heading in re.findall(r"^\| `(\w+)` \| (.*) \| (.*) \|$", part, re.M)
        }
        for part in parts
        if part.startswith("Columns of")
    }


def command_line(project, words):
    if "--hot" in words and not project.is_sampled:
        unavailable("sampling")

    words = words.replace("--binary", "--binary app")

    def ask(**options):
        given = [f"--{name}={value}" for name, value in options.items()]
        done = project.optscope(*words.split(), *given, "--json", status=None)
        assert done.returncode == ("--check" in words), done.stderr
        return json.loads(done.stdout)

    return ask


def ordered(rows, key, descending):
    known = [row for row in rows if row[key] is not None]
    of = fold_place if key == "location" else fold
    known.sort(key=lambda row: of(row[key]), reverse=descending)
    return known + [row for row in rows if row[key] is None]


def fold(value):
    return value.encode().lower() if isinstance(value, str) else value


def fold_place(place):
    path, numbers = re.fullmatch(r"(.*?)((?::\d+)*)", place).groups()
    return fold(path), [int(number) for number in numbers.split(":")[1:]]


def assert_arranging_sees_all_rows(ask, searched=None):
    """Python does the same to the whole answer. Returns that answer."""
    whole = ask(limit=0)
    rows = whole["rows"]
    assert rows and whole["omitted"] == 0
    middle = len(rows) // 2
    page = ask(offset=middle, limit=2)
    assert page["rows"] == rows[middle : middle + 2]
    assert page["omitted"] == len(rows) - len(page["rows"])

    for kind, descending in ((int, float), False), (str, True):
        keys = [k for k in rows[0] if all(isinstance(r[k], (kind, type(None))) for r in rows)]
        key = max(keys, key=lambda k: len({row[k] for row in rows}), default=None)
        if key:
            page = ask(sort=f"{key}:{'desc' if descending else 'asc'}", offset=1, limit=3)
            expected = ordered(rows, key, descending)[1:4]
            assert [row[key] for row in page["rows"]] == [row[key] for row in expected], key
            assert all(row in rows for row in page["rows"])
            assert page["omitted"] == len(rows) - len(expected)

    def texts(row):
        return [row[key].lower() for key in searched or row if isinstance(row[key], str)]

    wanted = max(texts(rows[-1]), key=len)[-12:]
    expected = [row for row in rows if any(wanted in text for text in texts(row))]
    page = ask(filter=wanted.upper(), limit=2)
    assert (page["rows"], page["omitted"]) == (expected[:2], len(expected[2:]))
    return whole


def assert_types(rows, columns):
    types = {"text": str, "boolean": bool, "JSON": (list, dict), "number": (int, float)}
    types |= {"share": (int, float), "number or text": (int, str)}
    for row in rows:
        assert list(row) == list(columns)
        for key, (kind, _) in columns.items():
            if row[key] is None:
                assert kind.endswith(", or null"), key
            else:
                assert isinstance(row[key], types.get(kind.split(",")[0], int)), key


def test_no_question_is_left_out_here(built, reference):
    assert reference.keys() - {"tune", "bisect", "why --build", "results"} | {"sql"} == {
        command for command, _, _ in CASES
    }
    types = built.optscope("--generate", "typescript").stdout
    with_rows = set(re.findall(r"^  '([a-z-]+)': Notes & \{ rows:", types, re.M))
    asked = ONLY_IN_THE_VIEWER + [question for _, _, question in CASES if question]
    assert with_rows == {question.split("?")[0] for question in asked}


@pytest.mark.parametrize(("command", "words", "question"), CASES, ids=[case[0] for case in CASES])
def test_a_question(built, server, reference, command, words, question):
    columns = reference.get(command, {})
    # Without LTO, no table shows the phase.
    searched = [key for key, (_, heading) in columns.items() if heading and key != "phase"]
    whole = assert_arranging_sees_all_rows(command_line(built, f"{command} {words}"), searched)
    if columns:
        assert_types(whole["rows"], columns)
    if question:
        served = server(question, limit=0)
        keys = served["rows"][0].keys() - {"short_name", "last_name", "short_text", "lto_phase"}
        shared = [[{key: row[key] for key in keys} for row in a["rows"]] for a in (served, whole)]
        assert shared[0] == shared[1]
        assert served["warnings"] == whole["warnings"]


def test_the_summary_is_the_same_on_the_server(built, server):
    printed, served = built.summary(), server("summary?")
    assert printed["warnings"] and printed == {key: served[key] for key in printed}


@pytest.mark.parametrize(
    ("question", "searched"),
    [
        ("functions?", ["function", "module"]),
        ("files?", ["location"]),
        ("compilers?", None),
        ("breakdown?by=time", None),
        ("top?by=pair", ["pass", "function", "module"]),
    ],
)
def test_the_server_arranges_all_rows(server, question, searched):
    assert_arranging_sees_all_rows(lambda **options: server(question, **options), searched)


def test_the_list_of_functions_sorts_by_each_column(server):
    """It has a faster way for some of them."""
    rows = server("functions?", limit=0)["rows"]
    for key in rows[0]:
        descending = not any(isinstance(row[key], str) for row in rows)
        for sort, is_descending in (key, descending), (f"{key}:asc", False):
            found = server("functions?", sort=sort, limit=0)["rows"]
            expected = ordered(rows, key, is_descending)
            assert [row[key] for row in found] == [row[key] for row in expected], sort


def test_text_forms_are_arranged_too(built):
    assert "void" not in built.optscope("annotate", "scale.c", "--filter", "FOR (").stdout
    last = max(row["name"].lower() for row in built.json("why", "--catalogue")["rows"])
    said = built.optscope("why", "--catalogue", "--sort", "name:desc", "-n", "1").stdout
    assert said.lower().startswith(f"{last} [")


def test_an_unknown_column_lists_the_known_ones(built):
    done = built.optscope("top", "--sort", "time", "--json", status=2)
    assert not done.stdout and "no column 'time' to sort by, only self_ns, share" in done.stderr


def test_the_server_touches_no_file_that_a_request_names(built, server):
    for question in "why?patch=out", "replay?module=scale.c&object=out", "annotate?source-root=.":
        assert "the server takes no parameter" in server(question)["error"]
    assert not (built / "out").exists()
    for question in "probes?binary=probed.o", "guid?name=1&input=app", "doctor?compiler=clang-22":
        with pytest.raises(urllib.error.HTTPError, match="404") as refusal:
            server(question)
        refusal.value.close()
