"""McNemar's test for paired pass/fail results. Only the pairs that differ carry evidence."""

import numpy as np


def mcnemar_exact(up: int, down: int) -> float:
    """The two-sided exact p-value, which is also that of the sign test."""
    if abs(up - down) <= 1:
        return 1.0
    from scipy.special import bdtr

    return min(1.0, 2 * float(bdtr(min(up, down), up + down, 0.5)))


def mcnemar_power(up_rate: float, down_rate: float, n: int, alpha: float) -> float:
    """The chance that the exact test on `n` cases confirms the true direction."""
    from scipy.special import bdtr, gammaln, xlog1py, xlogy

    differ = min(up_rate + down_rate, 1.0)
    k = np.arange(n + 1)
    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    chance_of_k = np.exp(ways + xlogy(k, differ) + xlog1py(n - k, -differ))
    rarer_share = min(up_rate, down_rate) / differ
    power = 0.0
    for differing in np.flatnonzero(chance_of_k > 1e-9).tolist():
        rejecting = 2 * bdtr(np.arange(differing // 2 + 1), differing, 0.5) < alpha
        if rejecting.any():
            power += chance_of_k[differing] * bdtr(rejecting.sum() - 1, differing, rarer_share)
    return float(power)
