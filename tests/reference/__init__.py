"""Slow, obvious NumPy forms of the self-tuning kernels, with tests that compare the two.

`recording.py` runs a real model and notes each row as the experts meet it. A reference learns from
those notes alone, so a fault shows in the tests of its own kernel. To step through a kernel, or to
skip compiling, set NUMBA_DISABLE_JIT=1.
"""
