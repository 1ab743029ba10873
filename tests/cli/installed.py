"""A copy of optscope whose files a test may replace, with a cache of its own."""

import json
import shutil
from pathlib import Path

from harness import BUILD, OPTSCOPE


class Installed:
    def __init__(self, project):
        self.project = project
        prefix = Path(f"{project}-tools")
        self.libraries = prefix / "lib/optscope"
        self.libraries.mkdir(parents=True)
        for path in (BUILD / "lib/optscope").iterdir():
            (self.libraries / path.name).symlink_to(path)
        shutil.copytree(BUILD / "lib/optscope/setup", self.remove("setup"))
        # These find the others from their own real paths.
        (prefix / "bin").mkdir()
        self.program = shutil.copy(OPTSCOPE, prefix / "bin/optscope")
        shutil.copy(BUILD / "lib/liboptscope.so.0", prefix / "lib")
        shutil.copy(BUILD / "lib/optscope/optscope-preload.so", self.remove("optscope-preload.so"))
        project.env["XDG_CACHE_HOME"] = str(prefix / "cache")
        self.cache = prefix / "cache/optscope"

    def remove(self, name):
        """Returns the path that the file had."""
        (self.libraries / name).unlink(missing_ok=True)
        return self.libraries / name

    def run(self, *arguments, **options):
        return self.project.run([self.program, *arguments], **options)

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def record(self, command, **options):
        return self.run("record", "--quiet", "--fresh", "--", "sh", "-c", command, **options)

    def assert_unchanged(self, command, output):
        """Runs a shell command plainly and under `record`, and compares all that it gives."""
        results = []
        for run in self.project.run, self.record:
            (self.project / output).unlink(missing_ok=True)
            done = run(command)
            results.append((done.stdout, done.stderr, (self.project / output).read_bytes()))
        assert results[0] == results[1]

    def tiers(self):
        rows = self.project.sql("SELECT module, tier FROM modules")
        return {row["module"]: row["tier"] for row in rows}
