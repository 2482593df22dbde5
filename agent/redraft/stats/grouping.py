"""Grouping vectors of length 1, when the number of groups is unknown."""

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Labels = NDArray[np.intp]

MOST_GROUPS = 60
SAME_GROUP = 0.85
"""Centres that are more alike than this are two wordings of one thing."""
_REFINEMENTS = 5
_FEW = 12


def find_groups(vectors: Vectors) -> Labels:
    """Ward's linkage, cut at a peak of the mean silhouette, and then refined as k-means is."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < 6:
        return _joined(vectors, np.arange(len(vectors)))
    tree = linkage(vectors, "ward")
    most = min(MOST_GROUPS, max(len(vectors) // 5, min(len(vectors) - 1, _FEW)))
    cuts = {groups: fcluster(tree, groups, "maxclust") - 1 for groups in range(2, most + 1)}
    labels = cuts[_first_peak({groups: silhouette(vectors, cut) for groups, cut in cuts.items()})]
    for _ in range(_REFINEMENTS):
        labels = _numbered((vectors @ centres(vectors, labels).T).argmax(axis=1))
    return _joined(vectors, labels)


def _first_peak(widths: dict[int, float]) -> int:
    """The fewest groups that twice as many don't beat.

    Texts that are nearly the same make the silhouette climb without end, and then a few will do.
    """
    for groups, width in widths.items():
        rivals = (widths.get(more, -1) for more in range(groups, 2 * groups + 5))
        if width >= max(rivals) and groups <= 0.8 * max(widths):
            return groups
    return max((groups for groups in widths if groups <= _FEW), key=widths.__getitem__)


def centres(vectors: Vectors, labels: Labels) -> Vectors:
    sums = _sums(vectors, labels)
    return sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)


def silhouette(vectors: Vectors, labels: Labels) -> float:
    """By cosine distance, whose mean over a group needs only the group's sum."""
    sizes, each = np.bincount(labels), np.arange(len(labels))
    if len(sizes) < 2:
        return 0.0
    totals = sizes - vectors @ _sums(vectors, labels).T
    own = totals[each, labels] / np.maximum(sizes[labels] - 1, 1)
    means = totals / sizes
    means[each, labels] = np.inf
    other = means.min(axis=1)
    widths = (other - own) / np.maximum(np.maximum(own, other), 1e-9)
    return float(np.where(sizes[labels] > 1, widths, 0).mean())


def _sums(vectors: Vectors, labels: Labels) -> Vectors:
    return np.eye(labels.max() + 1, dtype=np.float32)[labels].T @ vectors


def _joined(vectors: Vectors, labels: Labels) -> Labels:
    while labels.max() > 0:
        middles = centres(vectors, labels)
        likeness = np.triu(middles @ middles.T, 1)
        if likeness.max() < SAME_GROUP:
            break
        first, second = np.unravel_index(likeness.argmax(), likeness.shape)
        labels = _numbered(np.where(labels == second, first, labels))
    return labels


def _numbered(labels: Labels) -> Labels:
    return np.unique(labels, return_inverse=True)[1]
