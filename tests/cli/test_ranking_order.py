"""Long rankings, and the estimates for several slow functions of one module."""

import pytest


def test_thousands_of_pairs_are_in_the_order_that_sqlite_gives(project):
    lines = (f"int f{i}(int x) {{ return x * {i}; }}\n" for i in range(30))
    project.write("a.c", "".join(lines))
    project.record("clang-22 -O2 -c a.c", "--collect", "time")
    expected = project.sql(
        "SELECT pass.name AS pass, pair_block.self_ns, pair_block.runs FROM pair_block"
        " JOIN pass ON pass.id = pass_id ORDER BY 2 DESC, function_id, pass_id"
    )
    assert len(expected) > 4000
    rows = project.top("pair", "--limit", "0")
    assert [{key: row[key] for key in ("pass", "self_ns", "runs")} for row in rows] == expected


@pytest.mark.matrix
def test_each_slow_function_of_a_module_is_found_at_its_own_line(project):
    calls = "".join(f'  add("name {i}", {i}, total * {i});\n' for i in range(3000))
    functions = "".join(f"void {name}(void) {{\n{calls}}}\n" for name in ("first", "second"))
    project.write("table.c", f"void add(const char *, int, int);\nint total;\n{functions}")
    project.record("clang-22 -O2 -g -c table.c", "--collect", "+frontend")
    rows = project.json("why", "--build", "--kind", "function", "--try", "0")["rows"]
    assert {row["location"] for row in rows} == {"table.c:3", "table.c:3005"}
