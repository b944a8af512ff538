"""At each step of the tutorial, the top finding is the one that the next step fixes."""

from itertools import pairwise

from process import using
from profiles import HERE, kernel

FAULTS = ("uncoalesced_load", "double_precision")


def check_steps(gpu, kernels, lines):
    """Checks the kernel of each of the three steps. `lines` are those of the two faults."""
    for (slow, fast), fault, line in zip(pairwise(kernels), FAULTS, lines, strict=True):
        findings = [(each["kind"], each["line"]) for each in slow["findings"]]
        gpu.check(findings[:1] == [(fault, line)], f"findings {findings} for {fault}")
        gain = slow["time_ns"] / fast["time_ns"]
        gpu.check(gain > 1.3, f"the fix gains {gain:.2f}x")


def test_each_cpp_step_shows_the_fault_that_the_next_one_fixes(gpu):
    profiles = [gpu.profile(f"tutorial_step{step}", name=f"step{step}")[1] for step in range(3)]
    check_steps(gpu, [kernel(profile, "Score") for profile in profiles], lines=(10, 11))


def test_each_python_step_shows_the_fault_that_the_next_one_fixes(gpu, site):
    program = gpu.python("cupy", HERE.parents[1] / "examples/tutorial/score.py")
    process = gpu.run(using(site, program), extra_seconds=45)
    profiles = [gpu.report(f"score{step}", after=process) for step in range(3)]
    check_steps(gpu, [kernel(profile, "score") for profile in profiles], lines=(6, 7))
