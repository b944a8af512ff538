"""Attaching to a live program, and detaching, never harm it."""

import os
import re
import time
from pathlib import Path

import pytest
from profiles import MICROSECOND, kernel, line_at, warnings

# Far above any pause, and below the time for which warpline tries to find a safe moment.
STALL_MS = 2000


class Server:
    def __init__(self, gpu, command, extra_seconds=15):
        self.gpu = gpu
        command = gpu.program(command) if isinstance(command, str) else command
        dormant = [gpu.warpline, "run", "--start", "attach", "--", *command]
        self.process = gpu.start(dormant, "server", extra_seconds=extra_seconds)
        self.process.wait_until(lambda: "ready" in self.process.said)
        self.pid = self.process.said["ready"]

    def attach(self, *flags, seconds=0.3, name="run", **options):
        command = ["attach", self.pid, "--seconds", seconds, "-o", f"{name}.wlp", *flags]
        return self.gpu.run([self.gpu.warpline, *command], name, **options)

    def profile(self, *flags, name="run", **options):
        return self.gpu.report(name, after=self.attach(*flags, name=name, **options))

    def hinder(self, on):
        file = self.gpu.folder / "hinder"
        file.touch() if on else file.unlink()
        self.process.wait_until(lambda: self.process.said.get("hindered") == on)

    def memory(self):
        file = self.gpu.folder / "measure"
        file.touch()
        self.process.wait_until(lambda: not file.exists())
        return self.process.said["heap_bytes"], self.process.said["resident_bytes"]

    def threads_of_warpline(self):
        names = Path(f"/proc/{self.pid}/task").glob("*/comm")
        return sum(name.exists() and name.read_text() == "warpline\n" for name in names)

    def finish(self):
        (self.gpu.folder / "stop").touch()
        said = self.process.wait().said
        self.gpu.equal("status", self.process.status, 0)
        self.gpu.equal(f"of {said['rounds']} rounds, wrong", said["wrong"], 0)
        longest = said["longest_round_ms"]
        self.gpu.check(longest < STALL_MS, f"longest round {longest} ms")


def pause_ms(attach):
    number, unit = re.search(r"longest pause was ([\d.]+) (\S+)\.", attach.err).groups()
    return float(number) * {"µs": 1e-3, "ms": 1, "s": 1e3}[unit]


def test_each_recording_has_lines_counts_and_callers(gpu):
    server = Server(gpu, "gpu_scenarios serve_launches")
    gpu.check("libcupti" not in Path(f"/proc/{server.pid}/maps").read_text(), "CUPTI is not loaded")
    _, other = gpu.profile("gpu_scenarios long_kernel", "--collect", "samples", name="other")
    gpu.check(other["kernels"][0]["samples"] > 0, "the counters are free")
    for name, mode in (("first", "lines"), ("second", "timeline"), ("third", "lines")):
        work = kernel(server.profile("--collect", mode, name=name), "Work")
        hot = line_at(work, "programs/support.h", "scramble")
        gpu.check(hot and hot["time_ns"] > work["time_ns"] / 2, f"{name} has lines")
        gpu.equal("counts", work["counts_source"], "emulated")
        gpu.check(work["callers"], f"{work['launches']} launches of {work['time_ns']} ns")
    server.finish()


def test_counters_come_from_a_second_recording(gpu):
    server = Server(gpu, "gpu_scenarios serve_old_graph")
    replayed = kernel(server.profile("--counters"), "Replayed")
    gpu.equal("traffic", replayed["traffic_source"], "hardware")
    server.finish()


def test_counters_that_another_tool_has_do_no_harm(gpu):
    # In a network namespace of its own, the other process is as unknown to warpline as DCGM is.
    gpu.needs("unshare")
    if gpu.run(["unshare", "--net", "true"], "probe", status=None).status != 0:
        pytest.skip("this user cannot make a network namespace")
    holding = gpu.under_warpline("gpu_scenarios serve_launches", name="holder")
    holder = gpu.start(["unshare", "--net", *holding], "holder")
    holder.wait_until(lambda: "ready" in holder.said)
    server = Server(gpu, "gpu_scenarios serve_everything")
    for flags in ([], ["--collect", "timeline"], []):
        profile = server.profile(*flags)
        gpu.check("counters_busy" in warnings(profile), "says so")
        gpu.check(kernel(profile, "Work")["time_ns"] > 0, "has times")
    holder.end()
    gpu.check(kernel(server.profile(), "Work")["samples"] > 0, "samples later")
    server.finish()


def test_a_graph_from_before_has_lines_and_true_times(gpu):
    server = Server(gpu, "gpu_scenarios serve_old_graph")
    for name in ("first", "second"):
        attach = server.attach(name=name)
        replayed = kernel(gpu.report(name), "Replayed")
        gpu.near("a launch", replayed["time_ns"] / replayed["launches"], 200 * MICROSECOND, 0.03)
        gpu.check(replayed["samples"] > 0 and replayed["lines"][0]["file"], "has lines")
        gpu.check("nobody saw" in " ".join(attach.err.split()), "says what is unknown")
    server.finish()


def test_many_cycles_leave_results_and_memory_alone(gpu):
    cycles = int(os.environ.get("WARPLINE_TEST_ATTACH_CYCLES", "20"))
    server = Server(gpu, "gpu_scenarios serve_everything", extra_seconds=cycles)
    pauses, memory, unsampled = [], [], 0
    for cycle in range(cycles):
        attach = server.attach(seconds=0.02)
        pauses.append(pause_ms(attach))
        unsampled += "Work" not in attach.err or "not sampled" in attach.err
        if cycle + 1 in (cycles // 2, cycles):
            memory.append(server.memory())
    gpu.equal("cycles without samples", unsampled, 0)
    later = sorted(pauses[1:])
    gpu.note(f"pauses: first {pauses[0]} ms, median {later[len(later) // 2]}, worst {later[-1]}")
    heap, resident = ((b - a) / (cycles - cycles // 2) for a, b in zip(*memory, strict=True))
    # CUPTI by itself keeps about 70 kB a cycle in such a program.
    gpu.check(heap < 200e3, f"a cycle keeps {heap:.0f} B of heap and {resident:.0f} B in all")
    gpu.note(f"resident at the end {memory[-1][1] / 1e6:.0f} MB")
    gpu.equal("threads", server.threads_of_warpline(), 1)
    server.finish()


@pytest.mark.parametrize(
    ("scenario", "name"), [("never_idle", "Spin"), ("handshakes", "WaitFor"), ("ranks", "WaitFor")]
)
def test_kernels_that_wait_or_never_let_up(gpu, scenario, name):
    server = Server(gpu, f"gpu_scenarios serve_{scenario}")
    for _ in range(3):
        profile = server.profile()
        found = sum(each["samples"] for each in profile["kernels"] if name in each["name"])
        gpu.check(found > 0, f"{found} samples in {len(profile['processes'])} processes")
        gpu.check("still_attached" not in warnings(profile), "detached")
    server.finish()


@pytest.mark.parametrize(("number", "reason"), [(0, "stream capture"), (1, "kernel kept running")])
def test_it_waits_until_it_is_safe(gpu, number, reason):
    server = Server(gpu, f"gpu_scenarios serve_hindered {number}", extra_seconds=30)
    server.hinder(True)
    gpu.check(reason in server.attach(status=1).err, "did not attach")
    server.hinder(False)
    command = [gpu.warpline, "attach", server.pid, "--seconds", "1", "-o", "run.wlp"]
    attach = gpu.start(command, "run", extra_seconds=10)
    attach.wait_until(lambda: list(gpu.folder.glob("run.wlp.parts-*/*.wlp")))
    time.sleep(0.3)
    server.hinder(True)
    profile = gpu.report("run", after=attach.wait())
    gpu.check("still_attached" in warnings(profile), "did not detach")
    gpu.check(kernel(profile, "Work")["samples"] > 0, "has samples")
    server.hinder(False)
    gpu.check(kernel(server.profile(), "Work")["samples"] > 0, "attached again")
    server.finish()


def test_the_program_detaches_if_the_command_is_killed(gpu):
    server = Server(gpu, "gpu_scenarios serve_everything")
    attach = gpu.start([gpu.warpline, "attach", server.pid, "--seconds", "600"], "killed")
    attach.wait_until(lambda: list(gpu.folder.glob("*.parts-*/*.wlp")))
    attach.end()
    server.process.wait_until(lambda: server.threads_of_warpline() == 1)
    gpu.check(kernel(server.profile(), "Restart")["launches"] > 0, "attached again")
    server.finish()


def test_the_program_may_end_at_any_step(gpu):
    statuses = []
    for delay in (0, 0.05, 0.15, 0.25, 0.35, 0.45, 0.6):
        (gpu.folder / "stop").unlink(missing_ok=True)
        server = Server(gpu, "gpu_scenarios serve_launches")
        attach = gpu.start([gpu.warpline, "attach", server.pid, "--seconds", "0.1"], "attach")
        time.sleep(delay)
        (gpu.folder / "stop").touch()
        statuses.append(server.process.wait().status)
        attach.wait()
    gpu.equal("statuses", set(statuses), {0})


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_pytorch_server(gpu, mode):
    script = gpu.python("transformers", "frameworks/torch_decode.py", mode, "serve")
    server = Server(gpu, script, extra_seconds=90)
    for name in ("first", "second"):
        attach = server.attach(seconds=1, name=name, extra_seconds=15)
        top = gpu.report(name)["kernels"][0]
        gpu.check(top["samples"] > 0 and top["launches"] > 0, f"pause {pause_ms(attach)} ms")
        files = [frame["file"] or "" for each in top["callers"] for frame in each["frames"]]
        gpu.equal("has callers", any("transformers" in file for file in files), mode == "eager")
    server.finish()
