"""Imports numba-cuda, some releases of which ask for names that NumPy has dropped."""

import numpy

for old, new in (("row_stack", "vstack"), ("trapz", "trapezoid"), ("in1d", "isin")):
    if not hasattr(numpy, old):
        setattr(numpy, old, lambda *arguments, _new=new: getattr(numpy, _new)(*arguments))

from numba import cuda  # noqa: E402

__all__ = ["cuda"]
