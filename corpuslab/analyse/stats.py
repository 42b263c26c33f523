"""The statistics of shares: intervals, tests and the size of sample that a test needs."""

import math

import numpy as np

POWER = 0.8


def wilson(share: float, n: float, confidence: float = 0.95) -> tuple[float, float]:
    """Wilson's score interval. With no observation, the share may be anything."""
    from scipy import special  # which takes longer to load than a search takes

    if not n > 0:
        return 0.0, 1.0
    z = float(special.ndtri(0.5 + confidence / 2))
    centre = share + z * z / (2 * n)
    margin = z * math.sqrt(share * (1 - share) / n + z * z / (4 * n * n))
    low, high = ((centre + side * margin) / (1 + z * z / n) for side in (-1, 1))
    return (0.0 if share <= 0 else low), (1.0 if share >= 1 else high)


def log_dice(together: np.ndarray, first: np.ndarray | int, second: np.ndarray) -> np.ndarray:
    """How much of their lives two things spend together: 14 is all, and each 1 less is half (Rychlý 2008)."""
    return 14 + np.log2(2 * together / (first + second))


def chi_square(counts: np.ndarray) -> tuple[float, int, float]:
    """Pearson's χ², its degrees of freedom and p. Empty rows and columns take no part."""
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    if min(counts.shape) < 2:
        return 0.0, 0, 1.0
    from scipy.stats import chi2_contingency

    result = chi2_contingency(counts, correction=False)
    return float(result.statistic), int(result.dof), float(result.pvalue)


def fisher(first: float, first_n: float, second: float, second_n: float) -> float:
    """Fisher's two-sided p for two shares of that many observations."""
    from scipy.stats import fisher_exact

    sides = [(first, round(first_n)), (second, round(second_n))]
    return float(fisher_exact([[round(share * n), n - round(share * n)] for share, n in sides]).pvalue)


def holm(p: np.ndarray) -> np.ndarray:
    """Each p, corrected for the number of tests by Holm's method."""
    order = np.argsort(p, kind="stable")
    adjusted = np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return adjusted.clip(max=1)


def benjamini_hochberg(p: np.ndarray) -> np.ndarray:
    """For each p, the least false discovery rate at which it is a discovery."""
    order = np.argsort(-p)
    adjusted = np.empty(len(p))
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted


def rate_interval(hits: np.ndarray, variance: np.ndarray, documents: np.ndarray) -> np.ndarray:
    """The two ends of a 95% interval for counts with this variance, as so many documents estimate it.

    It is Poisson's exact interval for the number of independent uses that the hits are worth, widened by
    Student's t where documents are few (after Korn and Graubard). One document gives none.
    """
    from scipy import special

    freedom = np.where(documents > 1, documents - 1, np.nan)
    widening = (special.stdtrit(freedom, 0.975) / special.ndtri(0.975)) ** 2
    clump = np.maximum(widening * variance / hits.clip(1), 1)
    low = np.where(hits > 0, special.gammaincinv(hits / clump, 0.025), 0)
    return clump * np.array([low, special.gammaincinv(hits / clump + 1, 0.975)])


def size_to_tell(first: float, second: float, alpha: float) -> float:
    """How large each of two samples must be for a test to find this gap four times in five.

    It is Fleiss's formula with the continuity correction, which suits Fisher's test. Equal shares give
    infinity.
    """
    from scipy import special

    gap, mean = abs(first - second), (first + second) / 2
    if gap < 1e-9:
        return math.inf
    if_equal = special.ndtri(1 - alpha / 2) * math.sqrt(2 * mean * (1 - mean))
    if_apart = special.ndtri(POWER) * math.sqrt(max(first * (1 - first) + second * (1 - second), 0))
    plain = ((if_equal + if_apart) / gap) ** 2
    return math.ceil(plain / 4 * (1 + math.sqrt(1 + 4 / (plain * gap))) ** 2)
