"""A kernel that waits for a later launch or for the host is never kept waiting."""

import pytest
from profiles import counted


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("gpu_scenarios waits", ""),
        ("gpu_scenarios waits", "--collect timeline"),
        ("gpu_scenarios waits", "--kernel Await"),
        ("gpu_scenarios waits", "--kernel Chase|Raise"),
        ("gpu_cublas waits_beside_cublas", "--count all"),
    ],
    ids=["lines", "timeline", "waiter_chosen", "others_chosen", "cublas"],
)
def test_no_wait_times_out(gpu, command, flags):
    process, profile = gpu.profile(command, *flags.split(), extra_seconds=15)
    cases = {name: count for name, count in process.said.items() if name.startswith("timeouts_")}
    gpu.equal("cases", len(cases), 6)
    gpu.equal("cases with timeouts", [name for name, count in cases.items() if count], [])
    gpu.check(counted(profile) >= 6, f"{counted(profile)} kernels counted")
