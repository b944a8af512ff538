#!/usr/bin/env python3
"""Compares emulated counts with the hardware's counts of the same launch, line by line.

Each program of the manifest runs under `warpline run --rerun`, which leaves both kinds of count in
one recording. The recordings stay in FOLDER, so that --reuse can repeat the comparison without a
GPU. manifest.py describes a manifest.
"""

import argparse
import re
import shlex
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

from details import print_details
from manifest import Program, read_manifest
from pairing import Kernel, read_kernels
from summary import print_summary

TIMEOUT_SECONDS = 180  # For both runs of one program.


def record(program: Program, warpline: Path, working_folder: Path, recording: Path) -> None:
    """The program's output goes to a file beside the recording."""
    words = [word.replace("{bin}", str(warpline.parent)) for word in shlex.split(program.command)]
    flags = ["--rerun", "--count-launch", str(program.launch), *shlex.split(program.flags)]
    command = [str(warpline), "run", "--quiet", "-o", str(recording), *flags, "--", *words]
    recording.unlink(missing_ok=True)
    start = time.monotonic()
    with recording.with_suffix(".log").open("w") as log:
        subprocess.run(
            ["timeout", "--kill-after", "5", str(TIMEOUT_SECONDS), *command],
            cwd=working_folder,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            check=True,
        )
    print(f"Recorded {program.name} in {time.monotonic() - start:.1f} s.", file=sys.stderr)


def parse_arguments() -> tuple[argparse.Namespace, list[Program]]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline")
    parser.add_argument("manifest", type=Path, help="lists the programs")
    parser.add_argument("folder", type=Path, help="for the recordings")
    step = parser.add_mutually_exclusive_group()
    step.add_argument("--reuse", action="store_true", help="compare what is in the folder")
    step.add_argument("--record-only", action="store_true", help="leave comparing to --reuse")
    parser.add_argument("--only", help="the programs to take, such as solver,transpose")
    parser.add_argument("--kernel", type=re.compile, default="", help="a pattern of kernels' names")
    parser.add_argument(
        "--details",
        nargs="?",
        choices=["missed", "all"],
        const="missed",
        help="list the lines that are off or unknown, or all lines, with their instructions",
    )
    arguments = parser.parse_args()
    try:
        programs = {program.name: program for program in read_manifest(arguments.manifest)}
    except (OSError, ValueError) as error:
        parser.error(str(error))
    names = arguments.only.split(",") if arguments.only else list(programs)
    if unknown := set(names) - programs.keys():
        parser.error(f"the manifest has no program {unknown.pop()}")
    return arguments, [programs[name] for name in names]


def main() -> int:
    arguments, programs = parse_arguments()
    warpline = arguments.build.resolve() / "bin/warpline"
    arguments.folder.mkdir(parents=True, exist_ok=True)

    kernels: list[Kernel] = []
    failed = []
    for program in programs:
        recording = arguments.folder.resolve() / f"{program.name}.wlp"
        try:
            if not arguments.reuse:
                record(program, warpline, arguments.manifest.parent, recording)
            if not arguments.record_only:
                kernels += read_kernels(warpline, recording, program)
        except (OSError, sqlite3.Error, subprocess.SubprocessError) as error:
            print(f"{program.name}: {error}", file=sys.stderr)
            failed.append(program.name)

    kernels = [kernel for kernel in kernels if arguments.kernel.search(kernel.emulated["name"])]
    if arguments.details:
        print_details(kernels, every_line=arguments.details == "all")
    if not arguments.record_only:
        print_summary(kernels)
    if failed:
        print(f"\nThese programs failed, and are in no figure: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
