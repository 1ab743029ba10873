"""The installed tree, the Debian package and the wheel, each with this checkout out of reach."""

import re
import subprocess

import pytest
from harness import BUILD, ROOT, need, need_llvm, need_to_work, numba_python

PROGRAM = str(BUILD / "bin/optscope")
SHARE = BUILD / "share"


def without_checkout(project, script, **options):
    need("bwrap")
    need_to_work("user namespaces", "bwrap --dev-bind / / true")
    hidden = ["--tmpfs", str(BUILD.resolve()), "--tmpfs", str(ROOT)]
    argv = ["bwrap", "--dev-bind", "/", "/", *hidden, "sh", "-ec"]
    return project.run([*argv, f"test ! -e '{PROGRAM}'; {script}"], **options).stdout


def assert_it_works(project, prefix):
    need_llvm(22)
    script = "optscope record -- clang-22 -O2 -c loops.c; optscope why loops.c:3"
    env = {"PATH": f"{project / prefix}/bin:{project.env['PATH']}"}
    assert "verified declare `im` restrict" in without_checkout(project, script, env=env)
    assert project.module_names() == ["loops.c"]
    need("clang")  # the machine's default, which need have no adapter
    script = "optscope record -o default.db -- clang -O2 -c mixed.c; optscope top -i default.db"
    assert "mixed.c" in without_checkout(project, script, env=env)


def test_an_installed_tree_can_be_moved(project):
    project.run(["cmake", "--install", BUILD, "--prefix", "first"])
    project.run("mv first 'moved here'")
    assert_it_works(project, "moved here")


def test_the_debian_package(project):
    need("dpkg", "dpkg-shlibdeps")
    package = project.run([ROOT / "scripts/make-deb", BUILD, "."]).stdout.strip()
    depends = project.run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libsqlite3-0 (>=" in depends and "llvm" not in depends
    assert "libllvm22" in project.run(["dpkg-deb", "--field", package, "Recommends"]).stdout
    # A root of its own, whose dpkg believes in all the packages of this machine.
    project.run("mkdir -p root/var/lib/dpkg/updates root/var/lib/dpkg/info")
    project.run("cp /var/lib/dpkg/status root/var/lib/dpkg")
    dpkg = [
        "dpkg",
        f"--root={project}/root",
        "--force-not-root",
        "--force-bad-path",
        "--no-triggers",
    ]
    project.run([*dpkg, "--log=dpkg.log", "--install", package])
    for file in (
        "include/optscope/optscope.h",
        "lib/liboptscope.so",
        "lib/pkgconfig/optscope.pc",
        "lib/optscope/optscope-llvm-22.so",
        "lib/optscope/setup/build",
        "lib/optscope/julia/Optscope/Project.toml",
        "lib/python3/dist-packages/optscope/py.typed",
        "share/doc/optscope/reference.md",
        "share/doc/optscope/docs/guides/slow-loop.md",
        "share/doc/optscope/examples/image/image.c",
        "share/man/man1/optscope.1.gz",
        "share/bash-completion/completions/optscope",
        "share/zsh/vendor-completions/_optscope",
        "share/fish/vendor_completions.d/optscope.fish",
    ):
        assert (project / "root/usr" / file).exists(), file
    assert_it_works(project, "root/usr")
    project.run([*dpkg, "--log=dpkg.log", "--remove", "optscope"])
    assert not [file for file in (project / "root").glob("usr/**/*") if not file.is_dir()]


def test_the_wheel(project):
    python = numba_python()
    made = project.run([ROOT / "scripts/make-wheel", BUILD, "."], env={"PYTHON": python})
    project.run([python, "-m", "venv", "--system-site-packages", "--without-pip", "venv"])
    python = project / "venv/bin/python"
    project.run([python, "-m", "pip", "install", "--no-index", "--no-compile", made.stdout.strip()])
    assert_it_works(project, "venv")
    project.write(
        "model.py",
        "import numba, optscope\n"
        "with optscope.record() as recording:\n"
        "    numba.njit(lambda x: x + 1)(1)\n"
        "print(optscope.__file__, [row['function'] for row in recording.functions()])\n",
    )
    printed = without_checkout(project, f"'{python}' model.py")
    assert "site-packages/optscope/__init__.py" in printed and "<lambda>(int64)" in printed


@pytest.fixture(scope="module")
def helps():
    """The options of each command, as --help lists them."""

    def ask(*words):
        return subprocess.check_output([PROGRAM, *words, "--help"], text=True)

    commands = re.findall(r"^  (\w+)  ", ask().split("Examples:")[0], re.M)
    tables = {command: ask(command).split("Options:\n")[1].split("\n\n")[0] for command in commands}
    return {c: set(re.findall(r"^  (?:-\w,|   ) (--\S+)", t, re.M)) for c, t in tables.items()}


def test_the_manual_page_has_every_option(project, helps):
    need("groff")
    done = project.run(
        ["groff", "-man", "-ww", "-Tascii", "-P-cbou", SHARE / "man/man1/optscope.1"]
    )
    assert done.stderr == ""
    sections = dict(re.findall(r"^   (\w+)\n(.*?)(?=^   \w|^\w)", done.stdout, re.M | re.S))
    assert sections.keys() == helps.keys() and len(helps) > 20
    for command, options in helps.items():
        assert options <= set(re.findall(r"--[\w-]+", sections[command])), command


# Each prints what the shell offers at the end of every line of its input, and then a line with @.
BASH = """source bash-completion/completions/optscope
while IFS= read -r line; do
  read -ra COMP_WORDS <<<"$line"; [[ $line == *' ' ]] && COMP_WORDS+=('')
  COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMPREPLY=()
  _optscope optscope "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" @
done"""
FISH = """source fish/vendor_completions.d/optscope.fish
while read -l line; complete --do-complete "$line" | cut -f1; echo @; end"""
# zsh completes only on a terminal. Its compadd is made to print the matches.
ZSH = r"""zmodload zsh/zpty; zpty shell zsh -f -i
zpty -w shell 'PS1= fpath=(zsh/site-functions $fpath); autoload compinit; compinit -u -D
compadd() {
  [[ ${@[1,(i)(-|--)]} == *-(O|A|D)\ * ]] && { builtin compadd "$@"; return }
  local -a found; builtin compadd -A found "$@"; print -l "" "<"${^found}">"
}
finish() { _main_complete; print "\nfini""shed" }; zle -C finish complete-word finish
bindkey "^I" finish'
while IFS= read -r line; do
  zpty -w -n shell $'\x15'"$line"$'\t'; zpty -r shell seen '*finished*'
  print -r -- $seen | sed -n 's/^<\([^ ]*\)>\r*$/\1/p'; print @
done"""


@pytest.mark.parametrize("shell, script", [("bash", BASH), ("fish", FISH), ("zsh", ZSH)], ids="bfz")
def test_completions(project, helps, shell, script):
    need(shell)
    kinds = project.run([PROGRAM, "export"], status=2).stderr.split("one of ")[1].split(";")[0]
    expected = {f"optscope {command} --": options for command, options in helps.items()} | {
        "optscope re": {command for command in helps if command.startswith("re")},
        "optscope size --by ": set(
            "function template file line inlinee symbol section module package".split()
        ),
        "optscope why --color a": {"always", "auto"},
        "optscope export ": set(kinds.split(", ")),
    }
    project.run(["cp", "-R", f"{SHARE}/.", "."])
    lines = "".join(f"{line}\n" for line in expected)
    env = {"HOME": str(project), "PATH": f"{BUILD}/bin:{project.env['PATH']}", "TERM": "xterm"}
    offers = project.run([shell, "-c", script], input=lines, env=env).stdout.split("@\n")
    found = {
        line: set(offer.split()) - {"--help"}
        for line, offer in zip(expected, offers[:-1], strict=True)
    }
    assert found == expected
