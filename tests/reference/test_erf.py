import math

import numpy as np

from glconv.reference.erf import erf
from tests.support import normal


def test_it_agrees_with_pythons_own():
    x = np.append(normal(5000).astype(float) * 3, [0, 1e-300, 1e-5, 6, 1e300, -np.inf, np.nan])
    np.testing.assert_allclose(erf(x), [math.erf(value) for value in x], rtol=1e-15)
