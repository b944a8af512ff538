"""Python's frames. WARPLINE_TEST_PYTHONS may list further interpreters, parted by colons."""

import json
import os
import re
import sys

import pytest

PYTHONS = [sys.executable, *filter(None, os.environ.get("WARPLINE_TEST_PYTHONS", "").split(":"))]

MODEL = """\
import cuda

class Layer:
    def __init__(self):
        cuda.launch()

    def forward(self):
        for _ in self.steps():
            pass

    def steps(self):
        for _ in range(3):
            yield cuda.launch()
"""
# As an editor on Windows saves it.
MAIN = """\ufeffimport threading
import cuda, model
def größe():
\tcuda.launch()
for _ in range(50):
\tmodel.Layer().forward()
größe()
thread = threading.Thread(target=größe)
thread.start(); thread.join()
""".replace("\n", "\r\n")


def rows(profile):
    return {
        (os.path.basename(each["frame"]["file"]), each["frame"]["line"]): each
        for each in profile["callers"]
    }


@pytest.mark.parametrize("python", PYTHONS)
def test_a_package_has_the_launch_and_the_user_is_beside_it(runner, python):
    runner.write(runner.packages / "model.py", MODEL)
    main = runner.write("main.py", MAIN)
    found = rows(runner.profile([python, "main.py"]))
    assert {place: each["launches"] for place, each in found.items()} == {
        ("model.py", 5): 50,
        ("model.py", 13): 150,
        ("main.py", 4): 2,
        ("model.py", 8): 0,
        ("main.py", 6): 0,
        ("main.py", 7): 0,
    }
    in_generator = found["model.py", 13]
    assert in_generator["frame"]["function"] in ("Layer.steps", "steps")  # The latter in 3.10.
    assert in_generator["user_frame"]["file"] == str(main)
    assert in_generator["user_frame"]["text"] == "\tmodel.Layer().forward()"
    assert found["main.py", 4]["frame"]["function"] == "größe"


@pytest.mark.parametrize("python", PYTHONS)
def test_code_that_is_freed_is_not_taken_for_its_successor(runner, python):
    script = """\
import cuda
for cell in range(100, 140):
    exec(compile("cuda.launch()", f"<cell-{cell}>", "exec"))
for line in range(1, 40):
    exec(compile("\\n" * line + "cuda.launch()", "<same>", "exec"))
"""
    found = rows(runner.profile([python, runner.write("cells.py", script)]))
    assert {found[f"<cell-{cell}>", 1]["launches"] for cell in range(100, 140)} == {1}
    assert {found["<same>", line]["launches"] for line in range(2, 41)} == {1}


@pytest.mark.parametrize("python", PYTHONS)
def test_python_exits_beside_daemon_threads_that_launch(runner, python):
    script = """\
import cuda, threading, time
def deep(depth):
    return deep(depth - 1) if depth else cuda.launch()
def work():
    while True:
        deep(100)
        cuda.driver.cuCtxSynchronize()
threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
"""
    found = rows(runner.profile([python, runner.write("daemon.py", script)]))
    assert found["daemon.py", 3]["launches"] > 0
    assert found["daemon.py", 3]["total_ns"] == found["daemon.py", 6]["total_ns"]


def test_a_file_that_was_edited_during_the_run_gives_no_text(runner):
    script = runner.write("main.py", "import cuda\ncuda.launch()\n", age=-100)
    assert rows(runner.profile([sys.executable, script]))["main.py", 2]["frame"]["text"] is None


def test_a_node_that_is_switched_off_keeps_its_launches(runner):
    script = """\
import ctypes
from cuda import driver, kernel
stream, graph, executable, a, b = (ctypes.c_void_p() for _ in range(5))
at, none = ctypes.byref, ctypes.c_size_t(0)
launch = (ctypes.c_uint64 * 9)(kernel.value, 1 | 1 << 32, 1 | 128 << 32, 1 | 1 << 32)
driver.cuStreamCreate(at(stream), 0)
driver.cuStreamBeginCapture_v2(stream, 0)
driver.cuStreamEndCapture(stream, at(graph))
driver.cuGraphAddKernelNode_v2(at(a), graph, None, none, launch)
driver.cuGraphAddKernelNode_v2(at(b), graph, None, none, launch)
driver.cuGraphInstantiateWithFlags(at(executable), graph, none)
for replay in range(10):
    driver.cuGraphNodeSetEnabled(executable, a, replay < 9)
    driver.cuGraphNodeSetEnabled(executable, b, replay == 9)
    driver.cuGraphLaunch(executable, None)
"""
    found = rows(runner.profile([sys.executable, runner.write("graph.py", script)]))
    assert [found["graph.py", line]["launches"] for line in (9, 10)] == [9, 1]


def test_frames_are_read_although_the_main_thread_cannot_import(runner):
    script = """\
import cuda, threading, time
done = threading.Lock(); done.acquire()
threading.Thread(target=lambda: (time.sleep(0.1), cuda.launch(), done.release())).start()
eval("[wait(), [0 for i in many]]", {"__builtins__": {}, "wait": done.acquire, "many": range(9999)})
threading.Thread(target=lambda: cuda.launch()).start()
"""
    found = rows(runner.profile([sys.executable, runner.write("main.py", script)]))
    assert found["main.py", 5]["launches"] == 1


def test_a_count_from_sampled_stacks_is_marked(runner):
    script = (
        "import cuda\nfor _ in range(20000): cuda.launch()\nfor _ in range(300): cuda.launch()\n"
    )
    runner.profile([sys.executable, runner.write("main.py", script)])
    assert re.search(r"~\d\d,\d\d\d ", runner.warpline("report", "run.wlp", "--by", "caller"))


def test_a_busy_program_has_fewer_stacks_read_where_a_shape_has_one_caller(runner):
    script = """import cuda
for step in range(1000):
    for blocks in range(1, 21): cuda.launch(blocks)
    cuda.launch(30)
    cuda.launch(30)
    if step >= 600: cuda.launch(1)
"""
    profile = runner.profile([sys.executable, runner.write("main.py", script)])
    callers = sorted(profile["kernels"][0]["callers"], key=lambda each: each["frames"][-1]["line"])
    alone, first, second, late = ((each["launches"], each["launches_seen"]) for each in callers)
    assert first == second == (1000, 1000)
    assert alone[0] == pytest.approx(20_000, rel=0.01)
    assert alone[1] < 8000
    assert late[0] == pytest.approx(400, rel=0.1)


def test_the_timeline_has_the_reading_of_each_new_stack_as_the_profilers_time(runner):
    script = runner.write(
        "main.py", "import cuda\nfor _ in range(99): cuda.launch()\ncuda.launch()\n"
    )
    runner.profile([sys.executable, script], "--collect", "timeline")
    trace = runner.warpline("timeline", "run.wlp", "--format", "perfetto")
    # Python may specialise the loop's call, which changes its native stack.
    assert 2 <= trace.count("reading a new call stack") < 10


def test_diff_follows_a_line_that_has_moved(runner):
    loops = "for _ in range(steps): cuda.launch()\nfor _ in range(50): cuda.launch()\n"
    for name, start in [("old", "steps = 50\n"), ("new", "steps = 90\n\n\n")]:
        script = runner.write("main.py", f"import cuda; {start}{loops}")
        runner.profile([sys.executable, script], "--collect", "timeline", name=f"{name}.wlp")
    diff = json.loads(runner.warpline("diff", "old.wlp", "new.wlp", "--format", "json"))
    assert [(each["line"], each["change"]) for each in diff["callers"]] == [
        (4, "slower"),
        (5, "unchanged"),
    ]
    assert "main.py:4  for _ in" in runner.warpline("diff", "old.wlp", "new.wlp")
