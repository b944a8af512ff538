"""warpline.profile, as a context manager and as a decorator."""

import contextlib
import json
import os
import sqlite3
import sys
import threading
import time
import typing

import pytest
import warpline
from fake_gpu import SAMPLES_PER_LAUNCH, launches
from warpline._options import ProfileOptions

PATIENT = {"count_budget": 3600}  # No stall of the host can use that up.


@contextlib.contextmanager
def failure(code, remedy):
    """Expects a warpline.Error with this code, whose message matches `remedy`."""
    with pytest.raises(warpline.Error, match=remedy) as raised:
        yield
    assert raised.value.code == code


def test_a_block_gives_samples_and_counts_by_line(gpu):
    gpu.launch("shift")
    with warpline.profile(**PATIENT) as profile:
        gpu.launch("scale", 5)
    gpu.launch("shift")

    assert launches(profile) == {"scale": 5}
    (scale,) = profile.kernels
    assert scale.samples == 5 * SAMPLES_PER_LAUNCH
    assert scale.counts.global_sectors == 2 * 2 * 16
    assert scale.lines[0].file.endswith("fake/kernels.cu")
    assert sum(line.time_ns for line in scale.lines) == scale.time_ns > 0
    assert "scale" in str(profile)
    assert "x[i] *= factor;" in profile.listing()


def test_a_saved_profile_loads_and_the_command_reads_it(gpu, tmp_path, command):
    first, second = tmp_path / "mon café.wlp", tmp_path / os.fsdecode(b"caf\xe9.wlp")
    with warpline.profile(output=first) as profile:
        gpu.launch("scale", 2)
    profile.save(second)
    assert warpline.load(first).kernels == warpline.load(second).kernels == profile.kernels
    assert command("report", first) == profile.text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"kernel": "^shi"}, {"shift": 2}),
        ({"skip": 3}, {"shift": 2}),
        ({"launches": 2}, {"scale": 2}),
        ({"kernel": None}, {"scale": 3, "shift": 2}),
    ],
)
def test_options_choose_launches(gpu, options, expected):
    with warpline.profile(**options) as profile:
        gpu.launch("scale", 3)
        gpu.launch("shift", 2)
    assert launches(profile) == expected


def test_options_choose_what_is_collected(gpu):
    with warpline.profile(collect="timeline", count="none") as profile:
        gpu.launch("scale")
    assert (profile.kernels[0].time_source, profile.kernels[0].counts) == ("trace", None)
    assert 'id="timeline"' in profile.html()


def test_no_sources_keeps_the_text_out_of_the_page_and_the_file(gpu, tmp_path):
    for no_sources in (False, True):
        with warpline.profile(no_sources=no_sources, output=tmp_path / "a.wlp") as profile:
            gpu.launch("scale")
        for each in (profile, warpline.load(tmp_path / "a.wlp")):
            assert ("x[i] *= factor" in each.html()) != no_sources


def test_each_flag_of_run_is_an_option_or_needs_another_run(command):
    flags = {word.strip(",") for word in command("run", "--help").split() if word.startswith("--")}
    options = {"--" + name.replace("_", "-") for name in ProfileOptions.__annotations__}
    others = {"--", "--help", "--output", "--quiet"}
    further_runs = {"--rerun", "--counters", "--check-overhead", "--overhead-pairs"}
    assert flags - options - others == further_runs


def test_the_library_knows_each_typed_option_and_choice(gpu):
    examples = {int: [0], float: [0.5], bool: [True, False], str: ["scale"]}
    for name, kind in typing.get_type_hints(ProfileOptions).items():
        is_choice = typing.get_origin(kind) is typing.Literal
        for value in typing.get_args(kind) if is_choice else examples.get(kind, [{"/a": "/b"}]):
            with warpline.profile(**{name: value}) as profile:
                pass
            assert profile.kernels == []


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"colect": "lines"}, "no option colect. The options are .*collect"),
        ({"collect": "all"}, "one of lines, samples, timeline, not 'all'"),
        ({"skip": -1}, "whole number"),
        ({"skip": 1.5}, "whole number"),
        ({"launches": 2**64}, "whole number"),
        ({"period": 3}, "from 5 to 31"),
        ({"count_budget": float("nan")}, "seconds"),
        ({"kernel": "("}, "regular expression"),
        ({"kernel": "a\0b"}, "null character"),
        ({"no_sources": "yes"}, "True"),
    ],
)
def test_a_bad_option_is_refused_before_the_block_runs(gpu, options, remedy):
    with failure("bad_option", remedy), warpline.profile(**options):
        pytest.fail("The block ran.")


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="this machine has a driver")
def test_without_a_driver_the_error_gives_the_remedy(run):
    process = run(sys.executable, "-c", "import warpline\nwith warpline.profile(): 0", status=1)
    assert "warpline.Error: There is no NVIDIA driver" in process.stderr


def test_pause_leaves_launches_out(gpu):
    with warpline.profile() as profile:
        gpu.launch("scale", 2)
        profile.pause()
        gpu.launch("shift")
        profile.resume()
        gpu.launch("scale")
    assert launches(profile) == {"scale": 3}
    with failure("already_stopped", "has ended"):
        profile.resume()


def test_a_manual_start_waits_for_resume_or_for_the_cuda_profiler_calls(gpu):
    with warpline.profile(start="manual") as profile:
        gpu.launch("shift")
        profile.resume()
        gpu.launch("scale")
        gpu.call("cuProfilerStop")
        gpu.launch("shift")
    assert launches(profile) == {"scale": 1}


def test_results_come_only_after_the_block_and_one_profile_runs_at_a_time(gpu):
    with warpline.profile() as profile:
        assert "has not ended" in repr(profile)
        with failure("not_finished", "after the `with` block"):
            len(profile.kernels)
        with failure("already_profiling", "."), warpline.profile():
            pass
        gpu.launch("scale")
    assert launches(profile) == {"scale": 1}


def test_an_exception_passes_and_the_profile_keeps_what_ran(gpu, tmp_path):
    with pytest.raises(KeyError), warpline.profile(output=tmp_path / "no/a.wlp") as profile:
        gpu.launch("scale")
        raise KeyError
    assert launches(profile) == {"scale": 1}
    with failure("save_failed", "a.wlp"), warpline.profile(output=tmp_path / "no/a.wlp"):
        pass


def test_other_threads_are_profiled(gpu):
    with warpline.profile() as profile:
        thread = threading.Thread(target=gpu.launch, args=("shift", 4))
        thread.start()
        thread.join()
    assert launches(profile) == {"shift": 4}


def test_a_decorated_function_keeps_its_result_and_has_its_latest_profile(gpu, capfd):
    @warpline.profile
    def countdown(times):
        """Launches once for each level."""
        gpu.launch("scale")
        return 1 + countdown(times - 1) if times > 1 else 1

    assert (countdown.__name__, countdown.profile) == ("countdown", None)
    for times in (3, 2):
        assert countdown(times) == times
        assert launches(countdown.profile) == {"scale": times}
        assert capfd.readouterr().err == f"{countdown.profile}\n"


def test_threads_can_call_a_decorated_function_at_any_time(gpu):
    ran = []
    work = warpline.profile(quiet=True)(lambda: ran.append(1))

    def loop():
        for _ in range(15):
            work()
            time.sleep(0.001)

    threads = [threading.Thread(target=loop) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(ran) == 30


def test_a_file_that_was_edited_before_the_first_profile_gives_no_text(run, tmp_path):
    (tmp_path / "main.py").write_text("""\
import fake_gpu, time, warpline
time.sleep(1.1); open(__file__, "w").write("edited = 1\\n" * 9); time.sleep(1.1)
gpu = fake_gpu.Gpu()
with warpline.profile(output="own.wlp"): gpu.launch("scale")
""")
    run(sys.executable, "main.py")
    with contextlib.closing(sqlite3.connect(tmp_path / "own.wlp")) as file:
        texts = file.execute("SELECT text FROM host_frames WHERE file LIKE '%main.py'").fetchall()
    assert texts == [("",)]


def test_under_the_command_a_profile_has_only_its_own_sources(command, tmp_path):
    script = """
import fake_gpu, warpline
fake_gpu.Gpu().launch("scale")
with warpline.profile(output="own.wlp"): pass
"""
    command("run", "-o", "whole.wlp", "--", sys.executable, "-c", script)
    for name, has_sources in [("whole.wlp", True), ("own.wlp", False)]:
        with contextlib.closing(sqlite3.connect(tmp_path / name)) as file:
            assert bool(file.execute("SELECT * FROM sources").fetchall()) == has_sources


def test_a_method_can_be_decorated_with_options(gpu, capfd):
    class Model:
        @warpline.profile(kernel="shift", quiet=True)
        def step(self, times):
            gpu.launch("scale")
            gpu.launch("shift", times)

    Model().step(times=2)
    assert launches(Model.step.profile) == {"shift": 2}
    assert capfd.readouterr().err == ""


def test_a_generator_cannot_be_decorated():
    with pytest.raises(TypeError, match="with warpline.profile"):
        warpline.profile(lambda: (yield))


def test_run_twice_counts_with_the_hardware_and_lets_exceptions_through(run):
    program = """
import fake_gpu, warpline
gpu = fake_gpu.Gpu()
calls = []
try:
    warpline.run_twice(lambda: calls.append(1) or 1 / 0)
except ZeroDivisionError:
    print(len(calls))
kernel = warpline.run_twice(lambda: gpu.launch("scale", 3), count_budget=3600).kernels[0]
print(kernel.launches, kernel.time_source, kernel.counts_source)
"""
    assert run(sys.executable, "-c", program).stdout == "1\n3 trace hardware\n"


def test_a_forked_child_leaves_the_block_and_the_parents_profile_is_whole(run, tmp_path):
    program = """
import fake_gpu, os, sys, warpline
gpu = fake_gpu.Gpu()
with warpline.profile(output="a.wlp") as profile:
    gpu.launch("scale")
    if (child := os.fork()) == 0:
        sys.exit(7)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), os.path.exists("a.wlp"))
    gpu.launch("scale")
"""
    process = run(sys.executable, "-W", "ignore", "-c", program)
    assert (process.stdout, process.stderr) == ("7 False\n", "")
    assert launches(warpline.load(tmp_path / "a.wlp")) == {"scale": 2}


def test_a_program_can_end_while_a_profile_runs(run):
    program = """
import fake_gpu, sys, warpline
gpu = fake_gpu.Gpu()
profile = warpline.profile().__enter__()
gpu.launch("scale")
sys.exit(3)
"""
    assert run(sys.executable, "-c", program, status=3).stderr == ""


@pytest.mark.parametrize("run_start", ["auto", "manual"])
@pytest.mark.parametrize("own_start", ["auto", "manual"])
def test_under_the_command_a_profile_gets_its_own_launches(command, tmp_path, run_start, own_start):
    program = f"""
import fake_gpu, warpline
gpu = fake_gpu.Gpu()
gpu.launch("shift")
with warpline.profile(start="{own_start}", output="own.wlp") as profile:
    gpu.launch("strided")
    profile.resume()
    gpu.launch("scale", 2)
    profile.pause()
    gpu.launch("shift")
    profile.resume()
    gpu.launch("scale")
gpu.launch("shift")
"""
    flags = ["-o", "all.wlp", "--collect", "timeline", "--start", run_start]
    command("run", *flags, "--", sys.executable, "-c", program)
    own = warpline.load(tmp_path / "own.wlp")
    assert launches(own) == {"scale": 3} | ({"strided": 1} if own_start == "auto" else {})
    assert own.kernels[0].samples == 3 * SAMPLES_PER_LAUNCH
    whole = {"scale": 3, "strided": 1} | ({"shift": 3} if run_start == "auto" else {})
    assert launches(warpline.load(tmp_path / "all.wlp")) == whole
    (process,) = json.loads(command("timeline", "own.wlp", "--format", "json"))["processes"]
    assert process["gpus"][0]["paused_ns"] > 0
