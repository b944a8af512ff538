"""Jobs of several processes."""

import json
import shlex
import sys

from profiles import check_work_without_samples, kernel, warnings


def test_children_end_up_in_one_file(gpu):
    spin = shlex.join(map(str, gpu.program("gpu_scenarios spin")))
    _, profile = gpu.profile(["sh", "-c", f"{spin} 10 && {spin} 15"])
    gpu.equal("processes", len(profile["processes"]), 2)
    gpu.equal("launches", kernel(profile, "Spin")["launches"], 25)
    gpu.equal("files", [path.name for path in gpu.folder.glob("*.wlp*")], ["run.wlp"])


HOLDS_CONTEXT = """
import ctypes, subprocess, sys
cuda = ctypes.CDLL("libcuda.so.1")
assert cuda.cuInit(0) == cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0) == 0
subprocess.check_call(sys.argv[1:])
"""


def test_parent_that_only_holds_a_context_leaves_the_gpu_to_its_child(gpu):
    child = gpu.program("gpu_scenarios spin 20")
    _, profile = gpu.profile([sys.executable, "-c", HOLDS_CONTEXT, *child])
    samples = kernel(profile, "Spin")["samples"]
    gpu.check(samples > 0, f"{samples} samples")


MAKES_CONTEXT_IN_DLOPEN = """
import ctypes, os, sys
os.environ["PLUGIN_MAKES_CONTEXT"] = "1"
plugin = ctypes.CDLL(sys.argv[1])
assert plugin.MadeContext()
plugin.ProfileInto(b"joined.wlp")
"""


def test_library_may_make_the_context_while_it_is_loaded(gpu):
    host = [sys.executable, "-c", MAKES_CONTEXT_IN_DLOPEN, *gpu.program("gpu_plugin.so")]
    _, profile = gpu.profile(host)
    found = kernel(profile, "PluginKernel")
    gpu.equal("launches", found["launches"], 10)
    gpu.check(found["samples"] > 0, f"{found['samples']} samples")


def test_second_process_on_a_gpu_cannot_sample_but_times_and_counts(gpu):
    command = gpu.under_warpline("gpu_scenarios interruptible 60", name="first")
    first = gpu.start(command, "first", extra_seconds=15)
    first.wait_until(lambda: first.said.get("launches", 0) > 1200)
    second = gpu.run(gpu.under_warpline("gpu_scenarios one_launch", name="second"), "second")
    threads = gpu.run(gpu.under_warpline("gpu_scenarios eight_threads", name="threads"), "threads")
    api = gpu.run("gpu_api middle", "api")
    first.interrupt()
    gpu.check("partial" not in second.err + threads.err, "their recordings are whole")
    # Start either fails, or gives a profile with a warning.
    saved = (gpu.folder / "api.wlp").exists()
    said = warnings(gpu.report("api")) if saved else api.err
    gpu.check("counters_busy" in said, "Start says so too")
    check_work_without_samples(gpu, second, gpu.report("second", after=second))
    gpu.equal("finished", second.said.get("finished"), 1)
    gpu.check("dcgmi" in second.err, second.err[:300].strip())
    spin = kernel(gpu.report("first", after=first.wait()), "Spin")
    gpu.check(spin["samples"] > 0, f"the first has {spin['samples']} samples")


def test_each_rank_of_mpirun_writes_its_own_file(gpu):
    gpu.needs("mpirun")
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "2"]
    # The ranks take turns, since they share one GPU. Rank 1 has twice the work.
    rank = 'exec flock turn "$0" spin $((20 * (OMPI_COMM_WORLD_RANK + 1)))'
    program = ["sh", "-c", rank, *gpu.program("gpu_scenarios")]
    process = gpu.run(mpirun + gpu.under_warpline(program, name="rank%r"), "run", extra_seconds=10)
    gpu.equal("launches of rank 1", gpu.report("rank1", after=process)["launches"], 40)
    both = json.loads(gpu.read("report", "rank0", "rank1.wlp", "--format", "json"))
    gpu.equal("ranks", [each["rank"] for each in both["processes"]], [0, 1])
    first, second = kernel(both, "Spin")["time_ns_by_process"]
    gpu.near("imbalance", second / first, 2, 0.05)
