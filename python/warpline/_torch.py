"""Taking turns with torch.profiler. Nothing here imports PyTorch."""

import os
import sys
import threading
import traceback

from warpline._native import Error, Reply, call

# Other packages that may hold CUPTI. It cannot be told whether they are using it.
_OTHER_PROFILERS = ("triton.profiler", "cupti", "jaxlib", "tensorflow", "paddle")
# What notebooks, progress bars and torch.compile run on threads of their own, without CUDA.
_WITHOUT_CUDA = (
    *(f"{name}." for name in sys.stdlib_module_names),
    *("ipykernel.", "IPython.", "tornado.", "zmq.", "decorator.", "tqdm."),
    "torch._inductor.compile_worker.",
)


def _other_threads_may_use_cuda() -> bool:
    distributed = sys.modules.get("torch.distributed")
    if getattr(distributed, "is_initialized", bool)():  # NCCL has a thread that polls events.
        return True
    return any(
        not f"{frame.f_globals.get('__name__')}.".startswith(_WITHOUT_CUDA)
        for thread, top in sys._current_frames().items()
        if thread != threading.get_ident()
        for frame, _ in traceback.walk_stack(top)
    )


def _is_held_by_idle_torch_profiler(refusal: Error) -> bool:
    profiler = sys.modules.get("torch.autograd.profiler")
    # This has an entry while a torch.profiler is open, also in the steps that it does not record.
    open_profilers = getattr(getattr(profiler, "KinetoStepTracker", None), "_step_dict", True)
    # The one trace of a profiler that has ended is the memory that the dictionary keeps.
    never_ran = sys.getsizeof(open_profilers) <= sys.getsizeof(type(open_profilers)())
    return not (
        open_profilers
        or never_ran
        or getattr(profiler, "_is_profiler_enabled", True)
        or os.environ.get("TEARDOWN_CUPTI") == "1"  # PyTorch then detaches CUPTI by itself.
        or "CUDA_INJECTION64_PATH" in os.environ
        or '"warpline"' in refusal.message
        or any(name in sys.modules for name in _OTHER_PROFILERS)
        or _other_threads_may_use_cuda()
    )


def start_after_torch_profiler(words: list[str]) -> Reply:
    """Starts a native profiler, also in a process where torch.profiler has run.

    CUPTI allows one subscriber, and torch.profiler keeps that place after it has ended. It does not
    need the place to trace again, so CUPTI is reset to free it.
    """
    try:
        return call("start", words)
    except Error as error:
        if error.code != "another_subscriber" or not _is_held_by_idle_torch_profiler(error):
            raise
    call("reset_cupti")
    return call("start", words)
