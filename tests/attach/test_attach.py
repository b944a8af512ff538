"""`warpline attach` against programs on the fake driver, which tells of any harm done to them."""

import os
import shutil
import signal
import socket
import struct
import sys
import tempfile
import time
from pathlib import Path

import pytest
from conftest import DORMANT, SERVER, WARPLINE, eventually

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
NOBODY = 65534


def kernel(profile, name):
    (found,) = (each for each in profile["kernels"] if each["name"].startswith(name))
    return found


def codes(profile):
    return {warning["code"] for warning in profile["warnings"]}


def attach_in_background(host, server, *flags):
    command = host.start([WARPLINE, "attach", server.pid, "--seconds", 600, "-o", "a.wlp", *flags])
    eventually(lambda: server["subscribed"] and list(host.folder.glob("a.wlp.parts-*/*.wlp")))
    rounds = server["rounds"]
    eventually(lambda: server["rounds"] > rounds + 5)
    return command


def test_cupti_is_untouched_before_and_gone_after(host):
    server = host.server("launch")
    assert server["subscriptions"] == 0
    scale = kernel(host.attach(server.pid), "scale")
    assert scale["samples"] == 10 * scale["launches"] > 0
    assert scale["lines"][0]["file"].endswith("kernels.cu")
    assert scale["counts_source"] == "emulated"
    assert "scale" in host.said
    assert "longest pause" in host.said
    status = server.tell("status")
    assert (status["finalizations"], status["untouched"]) == (1, 1)
    assert [path.name for path in host.folder.iterdir()] == ["a.wlp"]
    server.finish()


def test_each_recording_stands_alone(host):
    server = host.server("launch")
    first = kernel(host.attach(server.pid), "scale")
    second = kernel(host.attach(server.pid), "scale")
    assert second["samples"] == 10 * second["launches"]
    assert [line["line"] for line in second["lines"]] == [line["line"] for line in first["lines"]]
    functions = [frame["function"] for frame in second["callers"][0]["frames"]]
    assert not any("CallWatch" in (function or "") for function in functions)


def test_a_graph_from_before_has_lines_and_measured_times(host):
    server = host.server("replay")
    profile = host.attach(server.pid)
    shift = kernel(profile, "shift")
    assert shift["time_ns"] == 1_000_000 * shift["launches"] > 0
    assert shift["lines"][0]["file"].endswith("kernels.cu")
    assert (shift["counts_source"], shift["callers"]) == (None, [])
    assert "nobody saw their arguments" in " ".join(host.said.split())
    assert "no timeline" in host.warpline("timeline", "a.wlp", status=1)


def test_flags_of_run_apply(host):
    server = host.server("launch", "replay")
    profile = host.attach(server.pid, "--kernel", "scale", "--launches", "40", "-q", seconds=600)
    assert [each["name"][:5] for each in profile["kernels"]] == ["scale"]
    assert "kernels.cu" not in host.said
    host.attach(server.pid, "--collect", "timeline")
    assert "scale" in host.warpline("timeline", "a.wlp")
    assert server["untouched"]
    server.finish()


def test_a_manual_start_waits_for_the_program(host):
    server = host.server("replay")
    command = attach_in_background(host, server, "--start", "manual")
    server.tell("stop", "profiler-start", "launch")
    rounds = server["rounds"]
    eventually(lambda: server["rounds"] > rounds + 5)
    command.send_signal(signal.SIGINT)
    assert command.wait(60) == 0
    (only,) = host.report()["kernels"]
    assert only["name"].startswith("scale")
    assert only["samples"] > 0


def test_counters_come_from_a_second_recording(host):
    server = host.server("launch")
    assert kernel(host.attach(server.pid, "--counters", seconds=0.5), "scale")["samples"] > 0
    assert (server["finalizations"], server["untouched"]) == (2, 1)


@pytest.mark.parametrize("work", ["capture", "handshake", "launch-far-ahead"])
def test_busy_programs_come_to_no_harm(host, work):
    server = host.server("launch-on-second-gpu", "replay", work)
    for _ in range(2):
        assert kernel(host.attach(server.pid), "shift")["samples"] > 0
    assert server["untouched"]
    server.finish()


def test_no_attaching_amid_a_capture_or_beside_a_persistent_kernel(host):
    capturing = host.server("launch", "begin-capture")
    persisting = host.server("launch", "persist")
    commands = [host.start([WARPLINE, "attach", each.pid]) for each in (capturing, persisting)]
    capture, persistent = (command.communicate(timeout=60)[1] for command in commands)
    assert "a stream capture stayed open" in capture
    assert "a kernel kept running" in persistent
    assert [command.returncode for command in commands] == [1, 1]
    assert list(host.folder.iterdir()) == []
    for server, remedy in ((capturing, "end-capture"), (persisting, "release")):
        assert (server["subscriptions"], server["untouched"]) == (0, 1)
        server.tell(remedy)
        assert kernel(host.attach(server.pid), "scale")["samples"] > 0
        server.finish()


def test_an_obstacle_may_come_between_attaching_and_sampling(host):
    server = host.server("launch", "persist-once-attached")
    said = host.warpline("attach", server.pid, status=1)
    assert "not safe to attach, because a kernel kept running" in said
    assert "not safe to detach" in said
    assert list(host.folder.iterdir()) == []
    server.tell("release")
    eventually(lambda: server["untouched"])
    assert kernel(host.attach(server.pid), "scale")["samples"] > 0
    server.finish()


@pytest.mark.parametrize("ending", ["abandon-capture", "reset"])
def test_a_capture_can_end_with_its_stream_or_its_context(host, ending):
    server = host.server("begin-capture", ending, "launch")
    assert kernel(host.attach(server.pid), "scale")["samples"] > 0


def test_detaching_waits_until_it_is_safe(host):
    server = host.server("launch")
    command = attach_in_background(host, server)
    server.tell("persist")
    command.send_signal(signal.SIGINT)
    assert "not safe to detach" in command.communicate(timeout=60)[1]
    assert "still_attached" in codes(host.report())
    assert server["finalizations"] == 0
    server.tell("release")
    eventually(lambda: server["finalizations"] == 1)
    assert server["untouched"]
    server.finish()


def test_a_program_that_is_suspended_while_held_comes_to_no_harm(host):
    server = host.server("launch-far-ahead", "capture")
    command = host.start([WARPLINE, "attach", server.pid, "--seconds", 0.1, "-o", "a.wlp"])
    # Its loops stand still while its queue drains.
    rounds = [-2, -1]
    while rounds[-1] != rounds[-2] and command.poll() is None:
        time.sleep(0.03)
        rounds.append(server["rounds"])
    server.process.send_signal(signal.SIGSTOP)
    time.sleep(3.5)
    server.process.send_signal(signal.SIGCONT)
    command.wait(60)
    server.finish()


def test_work_after_the_recording_is_not_reported_as_lost(host):
    server = host.server("launch", "replay", "launch-on-second-gpu")
    for _ in range(4):
        assert "activities_unfinished" not in codes(host.attach(server.pid, seconds=0.02))


def test_ctrl_c_ends_early_and_saves(host):
    server = host.server("launch")
    command = attach_in_background(host, server)
    assert "Another `warpline attach`" in host.warpline("attach", server.pid, status=1)
    command.send_signal(signal.SIGINT)
    assert command.wait(30) == 0
    assert kernel(host.report(), "scale")["samples"] > 0
    assert server["untouched"]


def test_the_program_detaches_if_the_command_is_killed(host):
    server = host.server("launch")
    attach_in_background(host, server).kill()
    eventually(lambda: server["finalizations"] == 1)
    assert server["untouched"]
    server.finish()


def test_the_program_may_end_meanwhile_and_leave_a_child(host):
    server = host.server("launch")
    command = attach_in_background(host, server)
    server.tell("fork", "stop")
    print("exit", file=server.process.stdin, flush=True)
    assert server.process.wait(30) == 0
    assert "cut short" in command.communicate(timeout=15)[1]
    scale = kernel(host.report(), "scale")
    assert scale["samples"] == 10 * scale["launches"] > 0


def test_no_attaching_again_once_cupti_has_failed(host):
    server = host.server("launch", "busy-counters")
    assert "counters_busy" in codes(host.attach(server.pid))
    assert "Restart the program" in host.warpline("attach", server.pid, status=1)
    assert server["subscriptions"] == 1
    server.finish()


def test_nor_if_cupti_failed_while_counters_were_read(host):
    server = host.server("launch", "busy-in-counters-run")
    assert "counters_incomplete" in codes(host.attach(server.pid, "--counters"))
    assert "Restart the program" in host.warpline("attach", server.pid, status=1)
    server.finish()


def test_any_process_of_a_job_stands_for_all(host):
    stranger = host.server("launch")
    script = (
        'feed() { echo "$1"; sleep 100; }; '
        'feed launch | RANK=0 "$0" & (feed launch-on-second-gpu | RANK=1 "$0" &); '
        "sleep 100 & echo $!; wait"
    )
    job = host.start([*DORMANT, "sh", "-c", script, SERVER])
    lines = sorted(job.stdout.readline() for _ in range(3))
    for pid in (job.pid, int(lines[0])):
        host.warpline("attach", pid, "--seconds", 0.2, "-o", "%r.wlp")
        for rank in (0, 1):
            assert kernel(host.report(f"{rank}.wlp"), "scale")["samples"] > 0
            (host.folder / f"{rank}.wlp").unlink()
    assert stranger["subscriptions"] == 0


def test_variables_of_env_make_a_service_ready(host):
    variables = dict(line.split("=", 1) for line in host.warpline("env").splitlines())
    other = host.server("launch", launcher=[], **variables)
    by_shell = ["sh", "-c", 'eval "$("$0" env --shell)"; exec "$1"', WARPLINE]
    server = host.server("launch", launcher=by_shell)
    assert kernel(host.attach(server.pid), "scale")["samples"] > 0
    assert other["subscriptions"] == 0


def test_other_processes_get_a_message_that_says_how(host):
    plain = host.server("launch", launcher=[])
    assert "run --start attach" in host.warpline("attach", plain.pid, status=1)
    assert "has used CUDA yet" in host.warpline("attach", host.server().pid, status=1)
    assert "no process" in host.warpline("attach", 2**40, status=1)
    assert "--seconds" in host.warpline("attach", plain.pid, "--seconds", "0", status=2)
    assert "cannot run" in host.warpline(*DORMANT[1:], "./absent", status=127)
    assert list(host.folder.iterdir()) == []


def listener_of(server):
    for line in Path("/proc/net/unix").read_text().splitlines():
        if "@warpline-attach/" in line and f"/{server.pid}-" in line:
            return line.split("@")[1]
    raise AssertionError("it does not listen")


@needs_root
def test_another_user_cannot_attach(host):
    server = host.server("launch")
    ask = (
        "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect('\\0' + sys.argv[1]); "
        "print(s.recv(16), s.recv(999))"
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        command = [shutil.copy(WARPLINE, folder), "attach", server.pid, "-o", f"{folder}/a.wlp"]
        refusal = host.start(command, user=NOBODY).communicate(timeout=30)[1]
    assert "own user, or root" in refusal
    asking = host.start([sys.executable, "-c", ask, listener_of(server)], user=NOBODY)
    assert "own user, or root" in asking.communicate(timeout=30)[0]
    assert server["subscriptions"] == 0


def test_bad_requests_change_nothing(host):
    server = host.server("launch")
    for request, answer in (
        (b"GET / HTTP/1.1\r\n", b""),
        (struct.pack("QQ", ord("R"), 9) + b"version=2", b"another release"),
    ):
        with socket.socket(socket.AF_UNIX) as asking:
            asking.connect("\0" + listener_of(server))
            asking.sendall(request)
            assert answer in asking.makefile("rb").read()
    assert server["subscriptions"] == 0
    assert kernel(host.attach(server.pid), "scale")["samples"] > 0


def test_memory_stays_flat(host):
    server = host.server("launch")

    def heap_after(cycles):
        for _ in range(cycles):
            host.warpline("attach", server.pid, "--seconds", 0.01, "-q")
        return server["heap"], len(os.listdir(f"/proc/{server.pid}/fd"))

    heap, descriptors = heap_after(8)
    later_heap, later_descriptors = heap_after(30)
    # The fake itself keeps about 3 kB a cycle, for the events that it has seen.
    assert later_heap - heap < 30 * 8000
    assert later_descriptors <= descriptors + 1
