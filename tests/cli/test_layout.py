"""The linter's check that includes go one way."""

import subprocess

import pytest
from harness import ROOT


@pytest.mark.parametrize(
    ("file", "included", "is_allowed"),
    [
        ("ask/top.c", "model/sites.h", True),
        ("model/sites.c", "ask/top.h", False),
        ("base/text.c", "wire/log_format.h", False),
        ("front/export/sarif.c", "front/http/server.h", False),
        ("store/writer.c", "capture/recorder/recorder.h", False),
        ("worker/llvm/compile.cpp", "capture/llvm/compat.h", True),
        ("new/thing.c", "base/text.h", False),
        ("base/text.c", "base/../ask/top.h", False),
    ],
)
def test_includes_go_one_way(tmp_path, file, included, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "{included}"\n')
    done = subprocess.run(
        [ROOT / "scripts/check-includes", tmp_path], capture_output=True, text=True
    )
    assert (done.returncode == 0) == is_allowed
    assert is_allowed or f"{file}:1: includes {included}" in done.stdout
