#!/usr/bin/env python3
"""Measures what being scraped through `warpline serve` costs a launch-bound decode loop.

The loop's pace wanders by more than that cost. So the steps around each recording are set against
those just before and after it, and the time that they lost is given as a share of the interval.
"""

import argparse
import itertools
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DECODE = Path(__file__).resolve().parents[2] / "tests/gpu/frameworks/torch_decode.py"
MARGIN_S = 0.5  # Attaching and detaching lie within this of the collector's threads.
NEARBY_S = 4

Window = tuple[float, float]  # From when to when.


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def scrape(url: str, seconds: int, pid: int) -> Window:
    """Returns from when to when the process had more threads than usual, as it has to record."""
    request = urllib.request.Request(f"{url}?seconds={seconds}")
    request.add_header("Authorization", "Bearer benchmark")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    threads = []
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(lambda: opener.open(request).read())
        while not answer.done():
            threads.append((time.monotonic(), len(os.listdir(f"/proc/{pid}/task"))))
            time.sleep(0.1)
        answer.result()
    recording = [moment for moment, count in threads if count > threads[-1][1] + 1]
    return recording[0] - MARGIN_S, recording[-1] + MARGIN_S


def print_loss(ends: list[float], windows: list[Window], which: int, interval: float) -> None:
    begin, end = windows[which]
    steps = [(later, later - earlier) for earlier, later in itertools.pairwise(ends)]
    during = [took for at, took in steps if begin <= at <= end]
    nearby = [
        took
        for at, took in steps
        if max(begin - at, at - end) < NEARBY_S and not any(a <= at <= b for a, b in windows)
    ]
    usual = statistics.mean(nearby)
    lost = sum(during) - usual * len(during)
    print(
        f"lost {lost:.2f} s, or {lost / interval:.2%} of {interval:.0f} s; a step of "
        f"{usual * 1000:.2f} ms took {statistics.median(during) / statistics.median(nearby):.2f}x "
        f"while recorded; the worst pause was {max(during) - usual:.3f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="holds bin/warpline")
    parser.add_argument("mode", choices=["eager", "graph"])
    parser.add_argument("--seconds", type=int, default=60, help="the scraper's interval")
    parser.add_argument("--scrapes", type=int, default=2)
    parser.add_argument("--fraction", type=float, default=0.1, help="as for `warpline serve`")
    arguments = parser.parse_args()
    warpline = str(arguments.build.resolve() / "bin/warpline")
    decode = [sys.executable, str(DECODE), arguments.mode, "serve"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [warpline, "run", "--start", "attach", "--", *decode],
            cwd=folder,
            stdout=subprocess.PIPE,
        ) as server,
    ):
        try:
            assert server.stdout is not None
            server.stdout.readline()
            serve = subprocess.Popen(
                [
                    warpline,
                    "serve",
                    str(server.pid),
                    "--listen",
                    "127.0.0.1:0",
                    "--fraction",
                    str(arguments.fraction),
                ],
                env=os.environ | {"WARPLINE_TOKEN": "benchmark"},
                stderr=subprocess.PIPE,
                text=True,
            )
            assert serve.stderr is not None
            url = re.findall(r"http\S+", serve.stderr.readline())[0]
            time.sleep(NEARBY_S)
            windows, memory = [], [resident_mb(server.pid)]
            for _ in range(arguments.scrapes):
                windows.append(scrape(url, arguments.seconds, server.pid))
                memory.append(resident_mb(server.pid))
            time.sleep(max(0, windows[-1][1] + NEARBY_S - time.monotonic()))
        finally:
            Path(folder, "stop").touch()
        server.wait()
        ends = json.loads(Path(folder, "steps.json").read_text())
    for which in range(len(windows)):
        # A greater fraction gives the same recording sooner, and counts as the default's interval.
        print_loss(ends, windows, which, arguments.seconds * arguments.fraction / 0.1)
    print("MB added by each:", *(f"{b - a:.1f}" for a, b in itertools.pairwise(memory)))


if __name__ == "__main__":
    main()
