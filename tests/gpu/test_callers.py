"""Kernels are charged to the host lines that launch them."""

import json
import os

from profiles import kernel, marked

DECODE = "frameworks/torch_decode.py"
SLOW_START = {"extra_seconds": 120}


def where(frame):
    return os.path.basename(frame["file"]), frame["line"]


def decode(gpu, mode, *flags):
    command = gpu.python("transformers", DECODE, mode)
    _, profile = gpu.profile(command, "--start", "manual", *flags, **SLOW_START)
    (gpu.folder / "callers.txt").write_text(gpu.read("report", "run", "--by", "caller"))
    inside = {each["name"]: each["total_ns"] for each in profile["ranges"]}.get("step", 0)
    gpu.near("time in the NVTX range", inside, profile["time_ns"], 0.02)
    return profile


def check_repeat_kv(gpu, profile):
    first = profile["callers"][0]
    gpu.equal(
        "first", (first["frame"]["function"], first["operator"]), ("repeat_kv", "aten::copy_")
    )
    gpu.equal("user's line", where(first["user_frame"]), marked(DECODE, "model"))


def test_a_cpp_kernel_is_launched_from_its_program(gpu):
    _, profile = gpu.profile("transpose --no-profile")
    naive = kernel(profile, "TransposeNaive")
    gpu.equal("launches", sum(each["launches"] for each in naive["callers"]), naive["launches"])
    for caller in naive["callers"]:
        names = [frame["function"] for frame in caller["frames"]]
        stubs = [name for name in names if "cuda" in name.lower() or name == "TransposeNaive"]
        gpu.check(names[-1] == "main" and not stubs, " < ".join(names))


def test_eager_lines_agree_with_torch_profiler(gpu):
    profile = decode(gpu, "eager")
    check_repeat_kv(gpu, profile)
    command = gpu.python("transformers", DECODE, "reference")
    reference = json.loads(gpu.run(command, **SLOW_START).out.splitlines()[-1])
    ours = {"{}:{}".format(*where(each["frame"])): each["time_ns"] for each in profile["callers"]}
    for line, ns in reference.items():
        if ns >= 0.05 * sum(reference.values()):
            gpu.near(line, ours.get(line, 0), ns, 0.1)


def test_a_graph_keeps_the_callers_of_its_capture(gpu):
    profile = decode(gpu, "graph")
    check_repeat_kv(gpu, profile)
    outermost = profile["kernels"][0]["callers"][0]["frames"][-1]
    gpu.equal("outermost line", where(outermost), marked(DECODE, "capture"))


def test_compiled_code_leads_to_the_model(gpu):
    profile = decode(gpu, "compiled")
    in_model = [each for each in profile["callers"] if "/transformers/" in each["frame"]["file"]]
    share = sum(each["time_ns"] for each in in_model) / profile["time_ns"]
    gpu.check(share > 0.8, f"{share:.0%} of the time is on {len(in_model)} lines of the model")


def test_backward_kernels_name_their_node(gpu):
    _, profile = gpu.profile(gpu.python("torch", "frameworks/torch_step.py", "eager"), **SLOW_START)
    nodes = {caller["autograd_node"] for each in profile["kernels"] for caller in each["callers"]}
    gpu.check(any("mBackward" in (node or "") for node in nodes), f"nodes {nodes}")
