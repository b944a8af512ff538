#!/usr/bin/env python3
"""Measures what being scraped through `warpline serve` costs a launch-bound decode loop.

The host's pace wanders by more than that cost. So the loop takes short turns with a twin that has
no profiler, on the same core, and the twin's pace tells how long each turn should have taken.
"""

import argparse
import contextlib
import itertools
import os
import re
import statistics
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

DECODE = Path(__file__).resolve().parents[2] / "tests/gpu/frameworks/torch_decode.py"
STEPS, TWIN_STEPS = 20, 4  # In one turn of each.
FIRST_SCRAPE_S = 12
MARGIN_S = 1  # Attaching and detaching lie within this of the collector's threads.


@dataclass
class Turn:
    steps: list[float]  # The seconds that each of the server's steps took.
    twin_step: float
    recorded: bool
    end: float

    @property
    def pace(self) -> float:
        return statistics.mean(self.steps) / self.twin_step


class Twins:
    def __init__(self, server: subprocess.Popen[str], twin: subprocess.Popen[str]) -> None:
        self.server, self.twin = server, twin
        for process in (server, twin):
            self.take_steps(process, STEPS)
            # This binds the main thread alone.
            os.sched_setaffinity(process.pid, {max(os.sched_getaffinity(0))})
        self.own_threads = self.count_own_threads()

    @staticmethod
    def take_steps(process: subprocess.Popen[str], count: int) -> list[float]:
        assert process.stdin is not None and process.stdout is not None
        print(count, file=process.stdin, flush=True)
        return [float(word) for word in process.stdout.readline().split()]

    def count_own_threads(self) -> int:
        count = 0
        for name in Path(f"/proc/{self.server.pid}/task").glob("*/comm"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                count += name.read_text() == "warpline\n"
        return count

    def resident_mb(self) -> float:
        pages = int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 1e6

    def take_turn(self) -> Turn:
        steps = self.take_steps(self.server, STEPS)
        # The first step finds the caches cold.
        twin_step = statistics.mean(self.take_steps(self.twin, TWIN_STEPS)[1:])
        return Turn(steps, twin_step, self.count_own_threads() > self.own_threads, time.monotonic())

    def turns_during(self, work: Callable[[], object]) -> list[Turn]:
        turns = []
        with ThreadPoolExecutor() as pool:
            done = pool.submit(work)
            while not done.done():
                turns.append(self.take_turn())
            done.result()
        return turns


@contextlib.contextmanager
def started(command: list[str], **variables: str) -> Iterator[subprocess.Popen[str]]:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=os.environ | variables
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def scrape(url: str, seconds: int) -> None:
    request = urllib.request.Request(f"{url}?seconds={seconds}")
    request.add_header("Authorization", "Bearer benchmark")
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()


def split_at_recording(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The turns from attaching until the process has detached, and the rest."""
    ends = [turn.end for turn in turns if turn.recorded]
    begin, end = ends[0] - MARGIN_S, ends[-1] + MARGIN_S
    return [t for t in turns if begin < t.end < end], [t for t in turns if not begin < t.end < end]


def print_loss(turns: list[Turn], usual_pace: float, interval: int) -> float:
    """Prints what one scrape cost, and returns the share of the interval that was lost."""
    lost = sum(sum(turn.steps) - usual_pace * turn.twin_step * STEPS for turn in turns)
    recorded = [turn for turn in turns if turn.recorded]
    pace = statistics.median(turn.pace for turn in recorded) / usual_pace
    pause = max(max(turn.steps) - turn.twin_step for turn in turns)
    print(
        f"lost {lost:.2f} s, or {lost / interval:.2%} of {interval} s; steps took {pace:.3f}x for "
        f"{sum(sum(turn.steps) for turn in recorded):.1f} s; the worst pause was {pause:.3f} s"
    )
    return lost / interval


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline")
    parser.add_argument("mode", choices=["eager", "graph"])
    parser.add_argument("--interval", type=int, default=60, help="the scraper's, in seconds")
    parser.add_argument("--scrapes", type=int, default=3)
    parser.add_argument("--fraction", type=float, help="as for `warpline serve`")
    arguments = parser.parse_args()
    warpline = str(arguments.build.resolve() / "bin/warpline")
    decode = [sys.executable, str(DECODE), arguments.mode, "turns"]
    flags = ["--listen", "127.0.0.1:0"]
    # The twin takes its share of each recording. `serve` makes up for that by itself, since it sees
    # fewer launches a second, but a given fraction must be raised.
    if arguments.fraction:
        flags += ["--fraction", str(arguments.fraction * (STEPS + TWIN_STEPS) / STEPS)]
    with (
        started([warpline, "run", "--start", "attach", "--", *decode]) as server,
        started(decode) as twin,
    ):
        twins = Twins(server, twin)
        serve = [warpline, "serve", str(server.pid), *flags]
        with started(serve, WARPLINE_TOKEN="benchmark") as endpoint:
            assert endpoint.stderr is not None
            url = re.findall(r"http\S+", endpoint.stderr.readline())[0]
            # From the first scrape, `serve` learns how often the program launches.
            twins.turns_during(lambda: scrape(url, FIRST_SCRAPE_S))
            quiet: list[Turn] = []
            scrapes, memory = [], [twins.resident_mb()]
            for _ in range(arguments.scrapes):
                turns = twins.turns_during(lambda: scrape(url, arguments.interval))
                during, others = split_at_recording(turns)
                scrapes.append(during)
                quiet += others
                memory.append(twins.resident_mb())
    usual_pace = sum(sum(turn.steps) for turn in quiet) / sum(t.twin_step * STEPS for t in quiet)
    step_ms = statistics.median(turn.twin_step for turn in quiet) * 1000
    print(
        f"the twin's step takes {step_ms:.2f} ms, and the dormant server's {usual_pace:.3f}x that"
    )
    losses = [print_loss(turns, usual_pace, arguments.interval) for turns in scrapes]
    print(f"the mean loss was {statistics.mean(losses):.2%}; the target is under 2%")
    print("MB added by each:", *(f"{b - a:.1f}" for a, b in itertools.pairwise(memory)))


if __name__ == "__main__":
    main()
