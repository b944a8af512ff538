"""Blame and verdicts on kernels that a profiler easily misjudges."""

import pytest
from profiles import counts, kernel, marked, total


def test_misleading_kernels(gpu):
    _, profile = gpu.profile("gpu_scenarios misleading")

    later = kernel(profile, "UsesLoadLater")
    load = marked("programs/advice.cu", "strided_load")
    spent, caused = (
        total(later["lines"], load, field) / later["time_ns"] for field in ("time_ns", "caused_ns")
    )
    gpu.check(caused >= 0.8, f"the strided load causes {caused:.1%} and spends {spent:.1%}")

    wide = kernel(profile, "WideSharedLoads")
    loads = counts(wide, "LDS")
    wavefronts = [
        loads[name] / loads["instructions"]
        for name in ("shared_wavefronts", "shared_wavefronts_ideal")
    ]
    gpu.equal("float4 wavefronts and ideal", wavefronts, [4, 4])
    kinds = [finding["kind"] for finding in wide["findings"]]
    gpu.check(not any("bank" in kind for kind in kinds), f"float4 findings {kinds}")

    hiding = kernel(profile, "HidesItsLoads")
    waiting = hiding["stalls"].get("long_scoreboard", 0) / hiding["samples"]
    verdict = hiding["verdict"]
    gpu.check("arithmetic" in verdict, f"{verdict}, with {waiting:.0%} of samples on loads")


def test_pipelines(gpu):
    process, profile = gpu.profile("gpu_scenarios pipelines")
    if not process.said["has_bulk_copies"]:
        pytest.skip("this GPU has no bulk copies")
    starved, busy = (kernel(profile, f"WaitsFor{what}") for what in ("Copies", "Consumers"))
    for each, least, most in [(starved, 0, 0.5), (busy, 0.9, 1)]:
        roles = {role["name"]: role for role in each["roles"]}
        gpu.equal(
            "roles",
            {name: role["warps"] for name, role in roles.items()},
            {"consumer": [0, 1, 2, 3], "producer": [4]},
        )
        working = roles["consumer"]["working_share"]
        gpu.check(least <= working <= most, f"consumers work {working:.0%}")
        moved = (each["dram_bytes_per_second"] or 0) * each["time_ns"] / each["launches"] / 1e9
        gpu.near("bytes", moved, process.said["bytes"], 0.02)

    copies = [each for each in starved["instructions"] if each["opcode"] == "UBLKCP"]
    caused = sum(each["caused_ns"] for each in copies) / starved["time_ns"]
    gpu.check(caused > 0.5, f"the copy causes {caused:.0%}")
    # More blocks would put more copies under way too, and on some GPUs that ranks first.
    kinds = [each["kind"] for each in starved["findings"][:2]]
    gpu.check("few_stages" in kinds, f"findings {kinds}")
    caused = total(busy["lines"], marked("programs/pipeline.h", "consume"), "caused_ns")
    gpu.check(caused > 0.5 * busy["time_ns"], f"the sum causes {caused / busy['time_ns']:.0%}")
