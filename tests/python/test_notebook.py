"""`%%warpline` and the display of a profile, in a real Jupyter kernel."""

import html.parser
import json
import sys

import pytest
from fake_gpu import CHECKOUT, SAMPLES_PER_LAUNCH

pytest.importorskip("ipykernel")
jupyter = pytest.importorskip("jupyter_client.manager")


class Notebook:
    def __init__(self, client):
        self._client = client

    def run(self, cell, status="ok"):
        """Runs a cell, and returns its outputs by kind."""
        outputs = {}
        reply = self._client.execute_interactive(
            cell,
            timeout=120,
            output_hook=lambda out: outputs.setdefault(out["msg_type"], []).append(out["content"]),
        )
        assert reply["content"]["status"] == status, outputs.get("error")
        return outputs

    def value(self, expression):
        printed = self.run(f"import json; print(json.dumps({expression}))")["stream"]
        return json.loads("".join(part["text"] for part in printed))


@pytest.fixture(scope="module")
def _kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        manager = jupyter.KernelManager(transport="ipc", ip=str(folder / "socket"))
        manager.kernel_spec.argv[0] = sys.executable
        manager.start_kernel(cwd=folder)
    client = manager.client()
    client.start_channels()
    client.wait_for_ready(120)
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def notebook(_kernel):
    notebook = Notebook(_kernel)
    notebook.run("import fake_gpu, gc, inspect, warpline\ngpu = fake_gpu.Gpu()")
    return notebook


def framed_page(output):
    """The page in an output, which must consist of one sandboxed frame."""
    tags = []
    parser = html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(output["data"]["text/html"])
    ((tag, attributes),) = tags
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts allow-forms")
    return attributes["srcdoc"]


def test_the_magic_shows_the_page_and_the_cell_works_as_any_other(notebook):
    outputs = notebook.run("%%warpline --as step\ntimes = 3\ngpu.launch('scale', times)\ntimes + 1")
    (shown,) = outputs["display_data"]
    assert framed_page(shown) == notebook.value("step.html()")
    assert shown["data"]["text/plain"] == notebook.value("str(step)")
    assert outputs["execute_result"][0]["data"]["text/plain"] == "4"
    assert notebook.value("[times, step.samples]") == [3, 3 * SAMPLES_PER_LAUNCH]


def test_the_magic_takes_the_flags_of_run(notebook):
    flags = "-q --kernel '^s{1}hift$' --collect timeline --no-sources -o 'mon café.wlp'"
    outputs = notebook.run(f"%%warpline {flags}\ngpu.launch('scale')\ngpu.launch('shift', 2)")
    assert "display_data" not in outputs
    assert notebook.value("fake_gpu.launches(warpline.load('mon café.wlp'))") == {"shift": 2}
    (error,) = notebook.run("%%warpline --fast\npass", status="error")["error"]
    assert "--fast" in error["evalue"] and "--collect" in error["evalue"]


def test_a_function_in_the_cell_has_its_source_and_the_notebooks_line_numbers(notebook):
    notebook.run("%%warpline -q\n\ndef kernel():\n    return 1\n")
    source = notebook.value("inspect.getsourcelines(kernel)")
    assert source == [["def kernel():\n", "    return 1\n"], 3]


def test_a_launch_is_charged_to_its_line_of_the_cell(notebook):
    notebook.run("%%warpline -q --as step\ntimes = 2\ngpu.launch('scale', times)\npass")
    frames = notebook.value("[vars(each) for each in step.kernels[0].callers[0].frames]")
    own = [each for each in frames if not each["framework"] and "fake_gpu" not in each["file"]]
    assert (own[0]["line"], own[0]["text"]) == (3, "gpu.launch('scale', times)")


def test_a_failing_cell_fails_and_the_next_can_be_profiled(notebook):
    outputs = notebook.run("%%warpline --as step\ngpu.launch('scale')\n1 / 0", status="error")
    assert outputs["error"][0]["ename"] == "ZeroDivisionError"
    assert notebook.value("fake_gpu.launches(step)") == {"scale": 1}
    notebook.run("%reload_ext warpline")
    assert "display_data" in notebook.run("%%warpline\ngpu.launch('scale')")


def test_a_profile_and_a_comparison_show_their_pages(notebook):
    notebook.run(f"saved = warpline.load({str(CHECKOUT / 'examples/recorded/transpose.wlp')!r})")
    for expression in ("saved", "warpline.diff(saved, saved)"):
        (shown,) = notebook.run(expression)["execute_result"]
        assert framed_page(shown) == notebook.value(f"{expression}.html()")


def test_profiling_a_cell_100_times_keeps_memory_flat(notebook):
    def allocated_after(cells):
        for _ in range(cells):
            notebook.run("%%warpline --as step\ngpu.launch('scale', 3)")
        assert notebook.value("step.launches") == 3
        # IPython 9 keeps a copy of each output.
        notebook.run("getattr(get_ipython().history_manager, 'outputs', {}).clear(); gc.collect()")
        return notebook.value("fake_gpu.allocated_bytes()")

    before = allocated_after(10)
    growth = allocated_after(100) - before
    print(f"100 cells allocated {growth} bytes more")
    # One page is over 80 kB. IPython and the fake driver keep a little for each cell.
    assert growth < 100 * 4000
