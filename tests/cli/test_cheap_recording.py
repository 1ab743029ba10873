"""What `record` does not do, so as to stay cheap: hold a large log, or look into a probe."""

import random
import re

from harness import BUILD, OPTSCOPE

MEGABYTE = 1 << 20
LIST_LOGS = 'ls "$OPTSCOPE_LOGS" | grep -c optscope-log'


def test_bitcode_larger_than_the_memory_of_record_is_stored_whole(project):
    (project / "data").write_bytes(random.Random(1).randbytes(36 * MEGABYTE))
    project.write(
        "big.c", 'const unsigned char data[] = {\n#embed "data"\n};\nint f(void) { return 1; }\n'
    )
    wait = f'until [ "$({LIST_LOGS})" = 0 ]; do sleep 0.05; done'
    script = f"clang-22 -std=c23 -O1 -c big.c; {wait}; grep VmHWM /proc/$PPID/status"
    # The sanitizers would hold on to freed memory.
    status = project.run([BUILD / "bin/optscope", "record", "--", "sh", "-c", script]).stdout
    assert int(re.search(r"\d+", status)[0]) * 1024 < 36 * MEGABYTE
    project.optscope("replay", "big.c", "--object", "again.o")
    assert (project / "again.o").read_bytes() == (project / "big.o").read_bytes()


def test_a_probe_is_counted_and_not_logged(project):
    project.write("conftest.c", "int main(void) { return 0; }\n")
    script = f"kill -STOP $PPID; clang-22 -c conftest.c main.c; {LIST_LOGS}; kill -CONT $PPID"
    assert project.optscope("record", "--", "sh", "-c", script).stdout == "1\n"
    assert project.summary()["probes"] == 1 and project.module_names() == ["main.c"]


def test_an_outer_record_gets_the_probes_that_it_keeps(project):
    project.write("conftest.c", "int main(void) { return 0; }\n")
    inner = f"'{OPTSCOPE}' record -q -o inner.db -- clang-22 -c conftest.c main.c"
    project.record(inner, "--keep-probes")
    assert project.module_names() == ["conftest.c", "main.c"]
    assert project.summary("-i", "inner.db")["probes"] == 1
    project.record(inner, "--fresh")
    assert project.summary()["probes"] == 1
