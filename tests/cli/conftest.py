from collections import Counter

import pytest
from harness import BUILD, Project, need_llvm


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=[19, 22])
def major(request):
    need_llvm(request.param)
    return request.param


def pytest_terminal_summary(terminalreporter):
    """CTest sees a file of tests as one, so it is told of the skipped ones through a file."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    with open(BUILD / "tests/skipped.txt", "a") as file:
        file.writelines(f"{reason} ({count} tests)\n" for reason, count in reasons.items())
