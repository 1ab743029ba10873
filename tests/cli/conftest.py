import shutil
from collections import Counter
from pathlib import Path

import pytest
from harness import BUILD, Project, in_matrix_unless, need_llvm


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=in_matrix_unless([22], [19, 22]))
def major(request, project):
    need_llvm(request.param)
    # Given -fuse-ld=lld, Debian's older clangs would take /usr/bin/ld.lld, of another version.
    clang = Path(shutil.which(f"clang-{request.param}"))
    project.env["COMPILER_PATH"] = str(clang.resolve().parent)
    return request.param


def pytest_terminal_summary(terminalreporter):
    """CTest sees a file of tests as one, so it is told of the skipped ones through a file."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    with open(BUILD / "tests/skipped.txt", "a") as file:
        file.writelines(f"{reason} ({count} tests)\n" for reason, count in reasons.items())
