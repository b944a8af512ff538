"""Blame and verdicts on kernels that a profiler easily misjudges."""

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
