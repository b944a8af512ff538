"""The list of programs that counts.py runs.

A manifest is a TOML file with a table for each program:

    [[program]]
    name = "solver"               # of its recording
    command = "./solver small"    # runs in the manifest's folder; {bin} is warpline's bin/
    code_base = "Our solver"      # or a table from patterns of kernels' names to code bases
    launch = 1                    # which launch of each kernel is compared
    flags = "--count all"         # more flags for `warpline run`
    inline = "user"               # which frame gives an instruction its line

The last three are optional.
"""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Program:
    name: str
    command: str
    code_base: str | dict[str, str]
    launch: int = 1
    flags: str = ""
    inline: str = "user"

    def code_base_of(self, kernel: str) -> str:
        """In a table, the first pattern that is found in the name decides."""
        if isinstance(self.code_base, str):
            return self.code_base
        matches = (base for pattern, base in self.code_base.items() if re.search(pattern, kernel))
        return next(matches, self.name)


def read_manifest(path: Path) -> list[Program]:
    """Raises OSError or ValueError if the file is no manifest."""
    try:
        return [Program(**table) for table in tomllib.loads(path.read_text())["program"]]
    except (KeyError, TypeError) as error:
        raise ValueError(f"{path} does not list programs: {error}") from error
