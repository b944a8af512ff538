"""Each example passes its own check, shows its problem, and is faster with its fix."""

import pytest
from profiles import HERE, kernel, place

EXAMPLES = {  # The slow kernel, the text of its line at fault, and the mended kernel.
    "transpose": ("TransposeNaive", "out[x * n + y] =", "TransposeTiled"),
    "bank_conflicts": ("GramConflicting", "mine = tile[x][k]", "GramPadded"),
    "divergence": ("SettleEveryCell", "if (rate > 0)", "SettleListedCells"),
    "solver": ("DotWithAtomics", "atomicAdd(total", "DotByBlocks"),
}


@pytest.mark.parametrize("example", EXAMPLES)
def test_example_shows_its_problem(gpu, example):
    slow_name, fault, fast_name = EXAMPLES[example]
    process = gpu.run(f"{example} api.wlp", example)
    gpu.check(slow_name in process.out, "it prints its hotspots")
    profile = gpu.report("api", after=process)
    slow, fast = kernel(profile, slow_name), kernel(profile, fast_name)
    gain = slow["time_ns"] / fast["time_ns"]
    gpu.check(gain > 1.5, f"the fix gains {gain:.2f}x")
    gpu.check(slow["samples"] > 1000, f"{slow['samples']} samples, {slow['verdict']}")

    sources = {each["counts_source"] for each in profile["kernels"]}
    gpu.equal("counts", sources, {"emulated"})

    source = (HERE.parents[1] / f"examples/{example}.cu").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if fault in text)
    findings = [
        (each["kind"], each["line"], each["estimated_speedup"]) for each in slow["findings"]
    ]
    gpu.check(findings and findings[0][1] == line, f"findings {findings} for line {line}")
    gpu.note(f"hottest {place(slow['lines'][0])}")
