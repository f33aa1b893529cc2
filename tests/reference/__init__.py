"""Slow, obvious NumPy forms of the self-tuning kernels, with tests that compare the two.

`recording.py` runs a real model and notes each row as the experts meet it. A reference learns from
those notes alone, so a fault shows in the tests of its own kernel. What that stream is too short to
reach is tested on the small arrays of `direct.py`, where kernels always run as plain Python. To
step through a model's kernels, or to skip compiling, set NUMBA_DISABLE_JIT=1.
"""
