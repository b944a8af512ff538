"""Reading device memory never harms a program that allocates, frees and captures."""

import os
import statistics
from concurrent.futures import ThreadPoolExecutor

from profiles import counted


def test_frees_on_many_threads(gpu):
    """Of the runs that overlap only one can sample, but each reads memory for its counts."""
    runs = int(os.environ.get("WARPLINE_TEST_FREES_RUNS", "8"))
    at_once = int(os.environ.get("WARPLINE_TEST_FREES_AT_ONCE", "8"))

    def run(seed):
        command = gpu.under_warpline(f"gpu_scenarios frees {seed}", "--quiet", name=f"run{seed}")
        process = gpu.run(command, f"run{seed}", status=None, extra_seconds=15)
        if seed >= at_once and process.status == 0:
            (gpu.folder / f"run{seed}.wlp").unlink()
        return process

    with ThreadPoolExecutor(at_once) as pool:
        processes = list(pool.map(run, range(runs)))
    harmed = [seed for seed, each in enumerate(processes) if each.status or each.said["wrong"]]
    gpu.check(not harmed, f"{runs - len(harmed)} of {runs} runs unharmed {harmed[:10] or ''}")
    if harmed:
        processes[harmed[0]].fail("was harmed")
    gpu.note(f"{statistics.median(each.said['rounds'] for each in processes):.0f} rounds a run")

    # A profiler that read nothing would pass too.
    profiles = [gpu.report(f"run{seed}") for seed in range(min(runs, at_once))]
    gathers = sum(
        "Follow" in each["name"] and (each["counts"] or {}).get("global_sectors") is not None
        for profile in profiles
        for each in profile["kernels"]
    )
    gpu.check(gathers > 0, f"{gathers} of {sum(map(counted, profiles))} counted kernels read data")
