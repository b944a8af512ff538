"""Emulated counts follow from a kernel's text, and the hardware's equal Nsight Compute's."""

import sys

from profiles import HERE, counts, kernel, marked, place


def test_counts_follow_from_the_kernel(gpu):
    process, profile = gpu.profile("gpu_scenarios known_counts")
    warps = process.said["warps"]

    def per_warp(name, opcode, *fields):
        found = counts(kernel(profile, name), opcode)
        return tuple(found[field] / warps for field in fields)

    sectors = ("global_requests", "global_sectors", "global_sectors_ideal")
    for stride in (1, 2, 4, 32):
        name = f"Strided<{stride}>"
        gpu.equal(name, per_warp(name, "LDG", *sectors), (1, min(32, 4 * stride), 4))
    for lanes in (1, 11, 32):
        name = f"SomeLanes<{lanes}>"
        found = per_warp(name, "STG", "instructions", "threads_predicated_on", "global_sectors")
        gpu.equal(name, found, (1, lanes, (lanes + 7) // 8))
    for ways in (1, 2, 32):
        name = f"Conflict<{ways}>"
        found = per_warp(name, "LDS", "threads", "shared_wavefronts", "shared_wavefronts_ideal")
        gpu.equal(name, found, (32, ways, 1))

    for name, marker, field, expected in (
        ("Strided<32>", "strided_load", "global_sectors", 32),
        ("Strided<32>", "plain_store", "global_sectors", 4),
        ("Conflict<32>", "conflicting_load", "shared_wavefronts", 32),
    ):
        where = marked("programs/counts.cu", marker)
        lines = [line for line in kernel(profile, name)["lines"] if place(line) == where]
        gpu.equal(f"line {marker}", [line["counts"][field] / warps for line in lines], [expected])


def test_hardware_counts_equal_nsight_computes(gpu):
    gpu.needs("ncu")
    script = HERE.parents[1] / "scripts/compare-with-ncu"
    command = [sys.executable, script, gpu.build, gpu.folder]
    process = gpu.run(command, "compare", status=None, extra_seconds=120)
    gpu.check(process.status == 0, "\n" + process.out[-2000:] + process.err[-500:])
