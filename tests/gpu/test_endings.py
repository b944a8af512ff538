"""However a program ends, what was collected is saved, and the exit status is the program's."""

import signal

import pytest
from profiles import check_spins, kernel, share_with_lines, warnings


@pytest.mark.parametrize(
    ("scenario", "status"),
    [
        ("device_reset", 0),
        ("exit_from_thread", 3),
        ("forks_idle_children", 0),
        ("forks_workers", 0),
    ],
)
def test_nothing_is_lost(gpu, scenario, status):
    _, profile = gpu.profile(f"gpu_scenarios {scenario}", status=status)
    check_spins(gpu, profile)
    gpu.equal("partial", profile["partial"], False)


def test_kernel_fault(gpu):
    process, profile = gpu.profile("gpu_scenarios kernel_fault", status=4)
    gpu.equal("the program saw", process.said["error"], "cudaErrorIllegalAddress")
    check_spins(gpu, profile)
    gpu.check(profile["partial"] or "tail_lost" in warnings(profile), "the loss is stated")


def test_exit_beside_an_endless_kernel(gpu):
    gpu.run("gpu_scenarios exit_beside_endless_kernel")
    process, profile = gpu.profile("gpu_scenarios exit_beside_endless_kernel")
    check_spins(gpu, profile)
    gpu.check("tail_lost" in warnings(profile), f"tail lost, after {process.seconds:.1f} s")


def check_all_but_two_seconds(gpu, process, profile):
    spin = kernel(profile, "Spin")
    ended = process.said["launches"]  # Of a millisecond each.
    gpu.check(spin["launches"] >= ended - 2000 > 0, f"{spin['launches']} of {ended} launches")
    gpu.check(share_with_lines(spin) > 0.9, f"{spin['samples']} samples with lines")
    gpu.equal("partial", profile["partial"], True)


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_death_by_signal(gpu, name):
    number = signal.Signals[name].value
    process, profile = gpu.profile(f"gpu_scenarios killed {number}", status=128 + number)
    check_all_but_two_seconds(gpu, process, profile)


def test_ctrl_c(gpu):
    process = gpu.start(gpu.under_warpline("gpu_scenarios interruptible 60"), "run")
    process.wait_until(lambda: process.said.get("launches", 0) > 2200)
    process.interrupt()
    gpu.equal("status", process.wait().status, 128 + signal.SIGINT)
    check_all_but_two_seconds(gpu, process, gpu.report("run", after=process))


def test_program_that_never_uses_cuda(gpu):
    process = gpu.run(gpu.under_warpline(["sh", "-c", "echo mine; exit 5"]), "run", status=5)
    gpu.equal("output", process.out.split(), ["mine"])
    gpu.check("CUDA" in process.err, process.err.strip())
