"""`python -m fir.core.kernels` compiles and caches the kernels that a study needs."""

import numpy as np

from fir.core.mask_entropy import score_masks
from fir.core.permutation import run_permutation_test

rows = np.arange(1000)
score_masks(np.c_[rows % 2, rows // 4], rows % 50)  # labels under 256 take the uint8 path
run_permutation_test(rows % 3, rows[:, None] % 2, rows[:, None] % 7, strata=rows // 2, draws=1)
