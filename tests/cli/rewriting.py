"""What the tests of random loops share: tests/rewrite.c gives every rewrite of each loop."""

import random
from typing import NamedTuple

import pytest
from harness import BUILD


class Version(NamedTuple):
    file: str
    remedy: str  # empty for the loop as it was written
    text: str


class Chance:
    def __init__(self, seed):
        self.chance = random.Random(seed)

    def pick(self, *choices):
        return self.chance.choice(choices)


def seeds(count):
    return [1, *(pytest.param(seed, marks=pytest.mark.matrix) for seed in range(2, count + 1))]


def rewrites_of(project, originals):
    for name, text in originals.items():
        project.write(name, text)
    printed = project.run([BUILD / "tests/rewrite", *originals]).stdout
    parts = [part.split("\n", 1) for part in printed.split("\f")[1:]]
    return [Version(*title.split(), text) for title, text in parts]


def with_originals(originals, rewrites):
    """Leaves out the loops that have no rewrite."""
    files = dict.fromkeys(version.file for version in rewrites)
    return [Version(file, "", originals[file]) for file in files] + rewrites


def assert_same_results(versions, lines):
    """Each version has printed a line, with a word for each input. If the old loop has failed for
    an input, its word is "fails", and the new loop may do anything."""
    old, differences = {}, []
    for version, line in zip(versions, lines, strict=True):
        before, expected = old.setdefault(version.file, (version.text, line.split()))
        if any(a not in (b, "fails") for a, b in zip(expected, line.split(), strict=True)):
            differences.append(f"{version.remedy}:\n{before}{expected}\n{version.text}{line}")
    assert not differences, "\n\n".join(differences[:4])
    words = [word for _, expected in old.values() for word in expected]
    assert words.count("fails") < len(words) * 0.6
