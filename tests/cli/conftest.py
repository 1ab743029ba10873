import pytest
from harness import Project, need_llvm


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(params=[19, 22])
def major(request):
    need_llvm(request.param)
    return request.param
