import numpy as np
import pytest
from numpy.testing import assert_allclose

from river_extra_drift._kernels.adaptive.experts.gaussians import NARROW, WIDTH

from .gaussians import Gaussians
from .recording import record

STREAMS = {
    "narrow": {},
    "one wide block": {"n_rows": 50, "n_numbers": NARROW + 2},
    "two blocks": {"n_rows": 50, "n_numbers": WIDTH + 4},
    # A category is a gap to the Gaussians, so only these rows are ever whole.
    "numbers alone": {"n_rows": 100, "n_numbers": 7, "has_category": False},
}


def assert_factors_match(learnt, covariances):
    roots = np.linalg.cholesky(covariances)
    log_sds = np.log(np.diagonal(roots, axis1=-2, axis2=-1))
    assert_allclose(learnt.log_sds, log_sds, atol=1e-9)
    assert_allclose(learnt.log_volumes, np.linalg.slogdet(covariances)[1] / 2, atol=1e-9)
    for start in range(0, roots.shape[-1], WIDTH):
        block = slice(start, start + WIDTH)
        root = roots[..., block, block]
        whitened = learnt.factors[..., block, : root.shape[-1]].swapaxes(-1, -2) @ root
        assert_allclose(whitened - np.eye(root.shape[-1]), 0, atol=1e-6)


@pytest.mark.parametrize("stream", STREAMS)
def test_covariances_and_votes(stream):
    steps = record(**STREAMS[stream])
    reference = Gaussians(len(steps[0].values))
    for step in steps:
        reference.learn(step)
        learnt = step.experts["gaussians"]
        assert_allclose(learnt.overall_means, reference.overall, atol=1e-10)
        assert_allclose(learnt.kept_offsets, reference.kept_offsets, atol=1e-10)
        assert_allclose(learnt.precisions, reference.precisions, rtol=1e-9)
        assert_factors_match(learnt, reference.covariances)
        assert_allclose(step.probe.votes["gaussians"], reference.votes(step), atol=5e-5)
