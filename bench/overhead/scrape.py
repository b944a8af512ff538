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
DEFAULT_FRACTION = 0.1
DETACHING_S = 0.6  # A process has detached this long after the collector's threads have gone.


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


def scrape(url: str) -> None:
    request = urllib.request.Request(url, headers={"Authorization": "Bearer benchmark"})
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).read()


def split_after_recording(turns: list[Turn]) -> tuple[list[Turn], list[Turn]]:
    """The turns until the process has detached, and the rest."""
    last_recorded = max(turn.end for turn in turns if turn.recorded)
    count = sum(turn.end < last_recorded + DETACHING_S for turn in turns)
    return turns[:count], turns[count:]


def print_loss(turns: list[Turn], usual_pace: float, interval: float) -> float:
    """Prints what one scrape cost, and returns the share of the interval that was lost."""
    took = sum(sum(turn.steps) for turn in turns)
    lost = took - sum(usual_pace * turn.twin_step * STEPS for turn in turns)
    pace = statistics.median(turn.pace for turn in turns) / usual_pace
    pause = max(max(turn.steps) - turn.twin_step for turn in turns)
    print(
        f"lost {lost:.2f} s in {took:.1f} s, or {lost / interval:.2%} of {interval:.0f} s; "
        f"steps took {pace:.3f}x while recorded; the worst pause was {pause:.3f} s"
    )
    return lost / interval


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline")
    parser.add_argument("mode", choices=["eager", "graph"])
    parser.add_argument("--interval", type=float, default=60, help="the scraper's, in seconds")
    parser.add_argument("--scrapes", type=int, default=5)
    arguments = parser.parse_args()
    warpline = str(arguments.build.resolve() / "bin/warpline")
    decode = [sys.executable, str(DECODE), arguments.mode, "turns"]
    # A recording is made longer by the twin's share of it, so that the server runs for as long as
    # it would alone. The rest of the interval costs nothing, and most of it is left out.
    window = arguments.interval * DEFAULT_FRACTION * (STEPS + TWIN_STEPS) / STEPS
    seconds = round(window + 2)
    with (
        started([warpline, "run", "--start", "attach", "--", *decode]) as server,
        started(decode) as twin,
    ):
        twins = Twins(server, twin)
        flags = ["--listen", "127.0.0.1:0", "--fraction", str(window / seconds)]
        with started([warpline, "serve", str(server.pid), *flags], WARPLINE_TOKEN="benchmark") as s:
            assert s.stderr is not None
            url = re.findall(r"http\S+", s.stderr.readline())[0] + f"?seconds={seconds}"
            quiet = twins.turns_during(lambda: time.sleep(10))
            scrapes, memory = [], [twins.resident_mb()]
            for _ in range(arguments.scrapes):
                during, after = split_after_recording(twins.turns_during(lambda: scrape(url)))
                scrapes.append(during)
                quiet += after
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
