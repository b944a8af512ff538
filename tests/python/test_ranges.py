"""Named ranges, and the Python lines that launch kernels."""

import inspect
import sys
import threading
from pathlib import Path

import pytest
import warpline


def ranges(profile):
    return {kernel.name: [each.ranges for each in kernel.callers] for kernel in profile.kernels}


def test_ranges_nest_as_blocks_and_as_decorators(gpu):
    @warpline.range("inner <b>é</b>")
    def inner(times):
        gpu.launch("scale", times)
        return times

    with warpline.range("before"), warpline.profile() as profile:
        with warpline.range("outer"):
            assert inner(times=3) == 3
            gpu.launch("shift")
        gpu.launch("strided")

    assert ranges(profile) == {
        "scale": [["before", "outer", "inner <b>é</b>"]],
        "shift": [["before", "outer"]],
        "strided": [["before"]],
    }
    launches = {record["name"]: record["launches"] for record in profile.records("range")}
    assert launches == {"before": 5, "outer": 4, "inner <b>é</b>": 3}
    assert "outer" in profile.text(by="range")
    assert "<b>é" not in profile.html()


def test_a_range_ends_with_an_exception_and_belongs_to_its_thread(gpu):
    with warpline.profile() as profile:
        with pytest.raises(KeyError), warpline.range("failed"):
            raise KeyError
        gpu.launch("scale")
        with warpline.range("main"):
            thread = threading.Thread(target=gpu.launch, args=("shift",))
            thread.start()
            thread.join()
    assert ranges(profile) == {"scale": [[]], "shift": [[]]}


def test_a_range_needs_a_name_and_a_plain_function():
    async def coroutine():
        pass

    with pytest.raises(TypeError, match="takes a name"):
        warpline.range(coroutine)
    with pytest.raises(TypeError, match="with warpline.range"):
        warpline.range("step")(coroutine)


def test_a_kernel_has_the_python_lines_that_launched_it(gpu):
    with warpline.profile() as profile:
        line = inspect.currentframe().f_lineno + 1
        gpu.launch("scale", 2)
    (caller,) = profile.kernels[0].callers
    frame = next(frame for frame in caller.frames if frame.file == __file__)
    assert (frame.line, frame.text.strip(), caller.launches) == (line, 'gpu.launch("scale", 2)', 2)
    (record,) = (record for record in profile.records("caller") if record["time_ns"])
    assert (Path(record["frame_file"]).name, record["time_ns"]) == ("fake_gpu.py", profile.time_ns)
    assert "fake_gpu.py" in profile.text(by="caller")

    with warpline.profile(no_callers=True) as profile:
        gpu.launch("scale")
    assert profile.callers == []


def test_the_command_sees_ranges_and_so_does_a_profile_under_it(command, tmp_path):
    program = """
import fake_gpu, warpline
with warpline.range("early"):
    gpu = fake_gpu.Gpu()
    with warpline.profile(output="own.wlp"), warpline.range("step"):
        gpu.launch("scale")
"""
    command("run", "-o", "all.wlp", "--", sys.executable, "-c", program)
    for name in ("own.wlp", "all.wlp"):
        assert ranges(warpline.load(tmp_path / name)) == {"scale": [["early", "step"]]}


def test_a_range_counts_once_if_the_package_also_listens_to_nvtx(run):
    program = """
import fake_gpu, warpline
gpu = fake_gpu.Gpu()
with warpline.profile() as profile, warpline.range("step"):
    gpu.launch("scale")
print(profile.kernels[0].callers[0].ranges)
"""
    library = Path(warpline.__file__).parent / "lib/libwarpline_python.so"
    assert run(sys.executable, "-c", program, NVTX_INJECTION64_PATH=library).stdout == "['step']\n"
