"""Counts are of the right launch and the right data, however a kernel is launched."""

import pytest
from manifest import Program
from pairing import read_kernels
from profiles import counts, kernel, line_at, sectors_a_load

SOURCE = "programs/launch_counts.cu"


def check_overwritten_inputs(gpu, profile, warps):
    """Read after the launch, these kernels' inputs say that they do next to nothing."""
    for name, marker, sectors, must_be_known in (
        ("ClearsItsInput<Directly>", "marked_store", 32, True),
        ("InputIsReused", "reused_gather", 32 + 4, True),
        ("ClearsItsInput<InGraph>", "marked_store", 32, False),
    ):
        found = kernel(profile, name)
        line = line_at(found, SOURCE, marker)
        known = line["counts"] if line else found["counts"]  # An unlisted line did not run.
        if known and known["global_sectors"] is not None:
            gpu.near(name, known["global_sectors"] if line else 0, sectors * warps, 0.02)
        else:
            gpu.check(not must_be_known, f"{name} unknown")


def check_no_secrets(gpu, said):
    files = list(gpu.folder.glob("run.wlp*"))
    gpu.equal("files", [path.name for path in files], ["run.wlp"])
    recording = (gpu.folder / "run.wlp").read_bytes()
    for name in ("secret_argument", "secret_data"):
        # SQLite stores integers with the high byte first.
        forms = [said[name].to_bytes(8, order) for order in ("little", "big")]
        forms.append(str(said[name]).encode())
        gpu.equal(f"copies of the {name}", sum(map(recording.count, forms)), 0)


@pytest.mark.parametrize("mode", ["lines", "timeline"])
def test_every_kernel_is_counted_in_one_run(gpu, mode):
    process, profile = gpu.profile("gpu_scenarios hard_to_count", "--collect", mode)
    sources = {each["counts_source"] for each in profile["kernels"]}
    gpu.equal("sources", sources, {"emulated"})
    for name, sectors in ("LaunchedOnce", 16), ("OnlyInGraph", 32), ("ThroughTable", 8):
        gpu.equal(name, sectors_a_load(kernel(profile, name)), sectors)

    growing = kernel(profile, "GrowingGrid")
    gpu.equal("counted grid", growing["counted_shape"]["grid"][0], process.said["large_grid"])
    gpu.equal("its sectors", sectors_a_load(growing), 8)
    mean = sectors_a_load(kernel(profile, "ChangingStride"))
    gpu.near("sectors of the mean launch", mean, (4 + 32) / 2, 0.3)

    products = counts(kernel(profile, "SparseProduct"), "FFMA")["threads_predicated_on"]
    gpu.near("sparse products", products, process.said["entries"], 0.10)
    check_overwritten_inputs(gpu, profile, process.said["warps"])
    gpu.check(counts(kernel(profile, "UsesSecrets"), "STG")["global_sectors"], "secrets were read")
    check_no_secrets(gpu, process.said)


@pytest.mark.parametrize("scenario", ["direct_launches", "known_counts"])
def test_emulated_counts_are_the_hardwares(gpu, scenario):
    _, profile = gpu.profile(f"gpu_scenarios {scenario}", "--rerun", "--count-launch", "1")
    gpu.equal("shown", {each["counts_source"] for each in profile["kernels"]}, {"hardware"})
    program = Program(scenario, command="", code_base="")
    for each in read_kernels(gpu.warpline, gpu.folder / "run.wlp", program):
        name = each.emulated["short_name"]
        if reason := each.why_not_compared():
            gpu.check(False, f"{name}: {reason}")
            continue
        unknown = [line.number for line in each.lines if not line.has_counts()]
        worst = max(line.worst_error() or 0 for line in each.lines)
        gpu.check(
            worst <= each.tolerance and not unknown, f"{name} {worst:.1%} off {unknown or ''}"
        )
