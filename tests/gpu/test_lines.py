"""Time lands on the right line, however the code was built."""

import pytest
from profiles import counts, kernel, marked, place, share_with_lines, total, warnings


def test_inlined_code_lands_on_its_call_sites(gpu):
    _, user = gpu.profile("gpu_scenarios known_lines")
    outer, leaf = (gpu.report("run", "--inline", view) for view in ("outer", "leaf"))

    lines = kernel(outer, "TwoCallSites")["lines"]
    three, one = (total(lines, marked("programs/lines.cu", m)) for m in ("three_parts", "one_part"))
    whole = kernel(outer, "TwoCallSites")["time_ns"]
    for part, expected in ((three, 0.75), (one, 0.25)):
        gpu.check(abs(part / whole - expected) <= 0.03, f"{part / whole:.1%} for {expected:.0%}")
    helper = marked("programs/lines.cu", "mix")
    gpu.equal("top line", place(kernel(user, "TwoCallSites")["lines"][0]), helper)

    scan = kernel(user, "CallsCub")
    call = total(scan["lines"], marked("programs/lines.cu", "cub_call")) / scan["time_ns"]
    in_cub = [line for line in kernel(leaf, "CallsCub")["lines"] if "/cub/" in (line["file"] or "")]
    inside = sum(line["time_ns"] for line in in_cub) / scan["time_ns"]
    gpu.check(call >= inside > 0.3, f"{inside:.1%} is inside CUB, {call:.1%} on the user's line")
    files = {place(line)[0] for line in scan["lines"]} - {None, "support.h"}
    gpu.equal("files", files, {"lines.cu"})


def check_callee(gpu, profile):
    caller = profile["kernels"][0]
    share = total(caller["lines"], marked("programs/callee.cu", "callee_loop")) / caller["time_ns"]
    gpu.check("Caller" in caller["name"] and share > 0.9, f"{share:.1%} in the callee's loop")


@pytest.mark.parametrize("program", ["gpu_rdc", "gpu_debug"])
def test_function_in_its_own_section_belongs_to_its_kernel(gpu, program):
    _, profile = gpu.profile(program)
    gpu.equal("kernels", len(profile["kernels"]), 1)
    check_callee(gpu, profile)
    caller = kernel(profile, "Caller")
    top = caller["lines"][0]["counts"]
    steps = 512 * 256 * 10000
    gpu.check(top and (top["threads"] or 0) >= steps, f"{top or caller['why_uncounted']}"[:100])


@pytest.mark.parametrize(
    ("command", "mode"),
    [
        ("gpu_rdc", "timeline"),
        ("gpu_rdc", "samples"),
        ("gpu_debug", "samples"),
        ("gpu_rdc by_pointer", "samples"),
        ("gpu_rdc in_graph", "lines"),
        ("gpu_rdc in_graph", "timeline"),
        ("gpu_rdc after_symbol_copy", "samples"),
        ("gpu_rdc after_attribute", "samples"),
        ("gpu_rdc after_occupancy", "samples"),
        ("gpu_rdc after_reset", "samples"),
    ],
)
def test_function_in_its_own_section_has_lines_however_it_is_loaded(gpu, command, mode):
    _, profile = gpu.profile(command, "--collect", mode)
    check_callee(gpu, profile)
    gpu.check("callees_unnamed" not in warnings(profile), "no samples are said to be missing")


def test_function_in_its_own_section_has_lines_if_it_is_loaded_after_start(gpu):
    process = gpu.run("gpu_rdc within_api")
    first, second = (gpu.report(name, after=process) for name in ("first", "second"))
    gpu.check("samples_outside_user_code" not in warnings(first), "all samples are named")
    check_callee(gpu, first)
    why = kernel(second, "Caller")["why_no_lines"] or ""
    gpu.check("-rdc" in why, f"loaded before Start: {why[:60]}")


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_time_in_a_function_that_cupti_does_not_name_lands_on_no_other_line(gpu, mode):
    _, profile = gpu.profile("gpu_rdc after_profiler_start", "--start", "manual", "--collect", mode)
    caller = kernel(profile, "Caller")
    gpu.equal("share with lines", share_with_lines(caller), 0)
    gpu.check("-rdc" in (caller["why_no_lines"] or ""), f"{caller['why_no_lines']}"[:60])


def test_kernels_without_lines_stay_in_the_totals(gpu):
    _, profile = gpu.profile("gpu_cublas products 20", "--count", "all", extra_seconds=15)
    product, fill = profile["kernels"][0], kernel(profile, "FillRandomly")
    gpu.equal("lines of the product", share_with_lines(product), 0)
    gpu.check("--by caller" in (product["why_no_lines"] or ""), f"{product['why_no_lines']}")
    gpu.check(len(product["stalls"]) > 1, f"{len(product['stalls'])} stall reasons")
    gpu.equal(f"counts ({product['why_uncounted']})", product["counts_source"], "emulated")
    gpu.check(share_with_lines(fill) > 0.9, f"{share_with_lines(fill):.0%} of the fill has lines")
    gpu.equal("fill's stores", counts(fill, "STG")["threads"], 2 * 8192**2)
    gpu.equal("total", profile["time_ns"], sum(each["time_ns"] for each in profile["kernels"]))
