"""Choosing between the two builds of a compiled module: portable, or for AVX2 with FMA."""

import os
import sys
from importlib import import_module


cdef extern from *:
    """
    #ifdef __x86_64__
    #define has_avx2() (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    #else
    #define has_avx2() 0
    #endif
    """
    bint has_avx2()


INSTRUCTIONS = "avx2" if has_avx2() and not os.environ.get("HALTING_PORTABLE") else "portable"


def choose_build(name):
    """End a module with ``choose_build(__name__)``, and importing it gives the build that suits."""
    if INSTRUCTIONS == "avx2" and not name.endswith("_avx2"):
        sys.modules[name] = import_module(f"{name}_avx2")
