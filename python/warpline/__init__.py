"""warpline: which source lines take the GPU's time, and why.

    with warpline.profile() as profile:
        step()
    print(profile)

In a notebook, importing the package also provides the cell magic `%%warpline`.
"""

from warpline import results
from warpline._comparison import Comparison, diff
from warpline._native import Error
from warpline._notebook import load_in_running_shell as _load_in_running_shell
from warpline._notebook import load_ipython_extension
from warpline._profile import Profile, load
from warpline._profiler import ProfiledFunction, Profiler, profile, run_twice
from warpline._range import range as range

# `range` is left out, so that `from warpline import *` does not hide the built-in one.
__all__ = [
    "Comparison",
    "Error",
    "Profile",
    "ProfiledFunction",
    "Profiler",
    "diff",
    "load",
    "load_ipython_extension",
    "profile",
    "results",
    "run_twice",
]

_load_in_running_shell()
