"""A user's session in headless Neovim, with the settings of the manual, and with clangd too."""

import os
import re
import shutil

from harness import OPTSCOPE, ROOT, need, need_llvm, unavailable


def test_a_hot_loop_is_shown_fixed_and_then_vectorized(project):
    need("nvim", "clangd")
    need_llvm(22)
    shutil.copytree(ROOT / "examples/image", project / "image")
    (project / "image/.git").mkdir()
    (project / "bin").mkdir()
    (project / "bin/optscope").symlink_to(OPTSCOPE)
    (settings,) = re.findall(r"```lua\n(.*?)```", (ROOT / "docs/editors.md").read_text(), re.S)
    project.write("init.lua", settings)
    home = {f"XDG_{kind}_HOME": str(project / "home") for kind in ("CONFIG", "DATA", "STATE")}
    project.env |= home | {"PATH": f"{project}/bin:{os.environ['PATH']}"}

    project.run("cd image && optscope record -- make CC=clang-22")
    done = project.run("cd image && optscope profile -- ./photo", status=None)
    if done.returncode:
        unavailable(f"sampling ({done.stderr.strip()})")
    project.run(["nvim", "--headless", "-u", "init.lua", "-l", ROOT / "tests/cli/lsp_neovim.lua"])

    report = project.run("clang-22 -O2 -Rpass=loop-vectorize -c image/image.c").stderr
    assert "image.c:6:3: remark: vectorized loop" in report
