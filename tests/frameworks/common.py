"""Runs scripts with the frameworks, in a home folder of their own."""

import os
from pathlib import Path

from support import frameworks
from support.command import USER_CACHE, Argument, CommandTest, Json, Process

SCRIPTS = Path(__file__).resolve().parent / "scripts"


def lines_of(finding: Json, script: Path) -> set[int]:
    return {place["line"] for place in finding["locations"] if Path(place["file"]).name == script.name}


def line_of(script: Path, comment: str) -> int:
    return next(number for number, line in enumerate(script.read_text().splitlines(), 1) if line.endswith(comment))


class FrameworkTest(CommandTest):
    def run_python(self, *arguments: Argument, options: tuple[str, ...] = (), status: int) -> tuple[Process, Json]:
        """Also requires that no framework has written to a cache of its own."""
        home, temporary = self.folder / "home", self.folder / "temporary"
        for folder in home, temporary:
            folder.mkdir(exist_ok=True)
        env = frameworks.environment() | {"HOME": str(home), "TMPDIR": str(temporary)}
        env |= {"XDG_CACHE_HOME": str(USER_CACHE.parent), "PYTHONPATH": os.environ["PYTHONPATH"]}
        outcome = self.report("run", *options, frameworks.python(), "--", *arguments, status=status, env=env)
        self.assertEqual([file for file in home.rglob("*") if file.is_file()], [])
        self.assertEqual([file for file in temporary.glob("*") if "cache" in file.name or "inductor" in file.name], [])
        return outcome
