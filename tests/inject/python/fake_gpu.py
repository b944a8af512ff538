"""What Python's GPU libraries do, on the fake driver and the real compilers."""

import ctypes
import json
import linecache
import os
import struct
import subprocess
from pathlib import Path

driver = ctypes.CDLL(os.environ["WARPLINE_CUPTI"])
TOOLKIT = Path(os.environ["WARPLINE_TEST_NVCC"]).parent
TRITON_PTX = Path(__file__).parents[2] / "symbolize/kernels/triton_inlined.ptx"


def must(result):
    assert result == 0, result


def created(function, *arguments):
    handle = ctypes.c_void_p()
    must(function(ctypes.byref(handle), *arguments))
    return handle


must(driver.cuInit(0))
must(driver.cuCtxSetCurrent(created(driver.cuDevicePrimaryCtxRetain, 0)))


def load(cubin, name):
    module = created(driver.cuModuleLoadData, cubin)
    return created(driver.cuModuleGetFunction, module, name.encode())


def launch(function, stream=None):
    values = (ctypes.c_uint64 * 2)(0x7E00_0000_0000, 1)
    pointers = (ctypes.c_void_p * 2)(ctypes.addressof(values), ctypes.addressof(values) + 8)
    must(driver.cuLaunchKernel(function, 1, 1, 1, 128, 1, 1, 0, stream, pointers, None))
    if stream is None:
        must(driver.cuCtxSynchronize())


def launch_in_graph(function):
    stream = created(driver.cuStreamCreate, 1)
    must(driver.cuStreamBeginCapture_v2(stream, 0))
    launch(function, stream)
    graph = created(lambda result: driver.cuStreamEndCapture(stream, result))
    flags = ctypes.c_uint64(0)
    must(driver.cuGraphLaunch(created(driver.cuGraphInstantiateWithFlags, graph, flags), None))
    must(driver.cuCtxSynchronize())


def profile(work, path="run.wlp", *, sources=True):
    """Calls `work` inside warpline::Profiler."""
    plugin = ctypes.CDLL(os.environ["WARPLINE_TEST_PLUGIN"])
    must(plugin.SaveProfileOf(ctypes.CFUNCTYPE(None)(work), path.encode(), sources))


def nvrtc(code, name="default_program"):
    library = ctypes.CDLL(os.environ["WARPLINE_TEST_NVRTC"])
    program = created(library.nvrtcCreateProgram, code.encode(), name.encode(), 0, None, None)
    # NVRTC's cache calls a function of the driver's that the fake lacks.
    options = (ctypes.c_char_p * 3)(b"-lineinfo", b"-arch=sm_90", b"--no-cache")
    must(library.nvrtcCompileProgram(program, len(options), options))
    size = ctypes.c_size_t()
    must(library.nvrtcGetCUBINSize(program, ctypes.byref(size)))
    cubin = ctypes.create_string_buffer(size.value)
    must(library.nvrtcGetCUBIN(program, cubin))
    return cubin.raw


def triton_ptx(path, nonce=0):
    """The kernel row_sums, on lines 4 to 9 of `path`. Each `nonce` gives another cubin."""
    escaped = "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in os.fsencode(path))
    ptx = TRITON_PTX.read_text().replace("/home/me/model.py", escaped)
    return ptx.replace("model.py", Path(escaped).name).replace("[%rd1]", f"[%rd1+{4 * nonce}]")


def assemble(ptx, stem="kernel"):
    Path(f"{stem}.ptx").write_text(ptx, encoding="utf-8")
    command = [TOOLKIT / "ptxas", "-lineinfo", "-arch=sm_90", f"{stem}.ptx", "-o", f"{stem}.cubin"]
    subprocess.run(command, check=True)
    return Path(f"{stem}.cubin").read_bytes()


def run_cell(name, text):
    """Runs a cell as IPython does, and returns what it defines."""
    linecache.cache[name] = (len(text), None, [line + "\n" for line in text.splitlines()], name)
    names = {"jit": lambda function: function}
    exec(compile(text, name, "exec"), names)
    return names


# CuPy's classes are written in C. Slots and a float give these the same kind of struct.
class Function(float):
    __slots__ = ()


class RawKernel:
    __slots__ = ("code", "functions", "name")

    def __init__(self, code, name):
        self.code, self.name, self.functions = code, name, []

    def compile(self):
        handle = load(nvrtc(self.code, "/tmp/gone/0a1b.cubin.cu"), self.name)
        self.functions = [Function(*struct.unpack("d", bytes(handle)))]

    def __call__(self):
        if not self.functions:
            self.compile()
        launch(ctypes.c_void_p.from_buffer_copy(struct.pack("d", self.functions[0])))


Function.__name__ = "cupy.cuda.function.Function"
RawKernel.__name__ = "cupy._core.raw.RawKernel"


class Holder:
    def __init__(self, **attributes):
        for name, value in attributes.items():
            setattr(self, name, value)


class CompiledKernel:
    """Triton's class of this name, for a `function` with the parameters data, count and BLOCK."""

    count = 0

    def __init__(self, function, *, block=64, warps=4, data="*fp32", cached_from=None):
        path = function.__code__.co_filename
        CompiledKernel.count += 1
        folder = Path(os.environ["TRITON_CACHE_DIR"]) / str(CompiledKernel.count)
        folder.mkdir(parents=True)
        ptx = triton_ptx(cached_from or path, CompiledKernel.count)
        self.kernel = assemble(ptx, folder / "row_sums")
        (folder / "row_sums.json").write_text(json.dumps({"num_warps": warps, "num_stages": 3}))
        self.metadata_group = {file.name: str(file) for file in folder.iterdir()}
        self.src = Holder(
            fn=Holder(
                fn=function,
                arg_names=["data", "count", "BLOCK"],
                raw_src=linecache.getlines(path)[2:9],
                starting_line_number=3,
            ),
            signature={"data": data, "count": "i32", "BLOCK": "constexpr"},
            constants={(2,): block},
            attrs={(0,): [["tt.divisibility", 16]], (1,): []},
        )
        self.function = None

    def __call__(self):
        self.function = self.function or load(self.kernel, "row_sums")
        launch(self.function)
