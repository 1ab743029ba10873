"""Every relative link in the manual leads to a file, and every anchor to a heading."""

import re

import pytest
from harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them: in lower case, without punctuation, and numbered when repeated."""
    found = set()
    for heading in re.findall(r"^#+ (.*)", prose(page), re.MULTILINE):
        name = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        found.add(next(n for n in (name, *(f"{name}-{i}" for i in range(1, 99))) if n not in found))
    return found


def links(page):
    """The relative links of a page, each as a path and an anchor, which may be empty."""
    text = re.sub(r"`[^`]*`", "", prose(page))
    for target in re.findall(r"\]\(([^)]*)\)", text):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = [
        f"{path}#{anchor}"
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {path for path, _ in links(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_the_files_that_the_manual_names_exist():
    """Sources are named from the top of the repository, from src/, or from include/."""
    pattern = r"`((?:[\w.-]+/)+[\w-]+\.(?:c|h|cpp|ts|cmake))`"
    named = {name for page in PAGES for name in re.findall(pattern, prose(page))}
    found = {
        name for name in named for top in (".", "src", "include") if (ROOT / top / name).exists()
    }
    assert named and named - found == set()


def test_the_pages_that_the_sources_name_exist():
    folders = ("src", "include", "bindings", "web/src", "tests/cli", "bench", "examples")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    texts = [file.read_text(errors="replace") for file in files if file.suffix != ".pyc"]
    named = {name for text in texts for name in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named and {name for name in named if not (ROOT / name).exists()} == set()
