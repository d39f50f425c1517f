"""Inner products between many terms' label counts and those of a few fixed anchors."""

import numpy as np
from scipy import sparse

from surrobench.nas_spaces.graphs.features import GROUP_SHIFT, ROUND_SLOTS, Counts

COMMON_SHARE = 0.1
"""Labels that this share of the anchors have are multiplied densely, and the many rare ones sparsely."""
CHUNK = 64


class LabelIndex:
    def __init__(self, anchors: list[Counts], used: np.ndarray, weights: np.ndarray) -> None:
        """`used` marks each view's rounds. A view's counts are normalised, and its product has its weight."""
        self._used, self._weights = used, weights
        terms, keys, counts = _flat(anchors)
        kept = np.flatnonzero(used.ravel()[(keys >> GROUP_SHIFT).astype(np.intp)])
        vocabulary, columns, holders = np.unique(keys[kept], return_inverse=True, return_counts=True)
        values = self._normalised(anchors, terms[kept], keys[kept], counts[kept])
        matrix = sparse.csr_array((values, (columns, terms[kept])), shape=(len(vocabulary), len(anchors)))
        self._is_common = holders > COMMON_SHARE * len(anchors)
        self._common, self._all = matrix[self._is_common].toarray(), matrix
        self._dense_columns, self._vocabulary = np.cumsum(self._is_common) - 1, vocabulary
        # Keys are hashes, so their low bits index a table. Only a slot that two share needs a search.
        self._mask = np.uint64((8 << len(vocabulary).bit_length()) - 1)
        slots = (vocabulary & self._mask).astype(np.intp)
        self._table = np.zeros(int(self._mask) + 1, dtype=np.int32)
        self._table[slots] = np.where(np.bincount(slots)[slots] > 1, -1, np.arange(len(slots)))

    def _normalised(
        self, features: list[Counts], terms: np.ndarray, keys: np.ndarray, counts: np.ndarray
    ) -> np.ndarray:
        norms = (np.array([own.squares for own in features]) * self._used).sum(axis=2)
        views = (keys >> GROUP_SHIFT).astype(np.intp) // ROUND_SLOTS
        return (
            counts * np.sqrt(self._weights / np.maximum(norms, 1)).ravel()[terms * len(self._weights) + views]
        )

    def products(self, features: list[Counts]) -> np.ndarray:
        """Of shape (terms, anchors)."""
        return np.concatenate(
            [self._chunk(features[at : at + CHUNK]) for at in range(0, len(features), CHUNK)]
        )

    def _chunk(self, features: list[Counts]) -> np.ndarray:
        terms, keys, counts = _flat(features)
        columns = self._table[(keys & self._mask).astype(np.intp)].astype(np.intp)
        shared = np.flatnonzero(columns < 0)
        columns[shared] = np.minimum(
            np.searchsorted(self._vocabulary, keys[shared]), len(self._vocabulary) - 1
        )
        met = np.flatnonzero(self._vocabulary[columns] == keys)
        terms, columns = terms[met], columns[met]
        values = self._normalised(features, terms, keys[met], counts[met])

        is_common = self._is_common[columns]
        common, rare = np.flatnonzero(is_common), np.flatnonzero(~is_common)
        dense = np.zeros(len(features) * len(self._common))
        dense[terms[common] * len(self._common) + self._dense_columns[columns[common]]] = values[common]
        rows = values[rare], columns[rare], np.searchsorted(terms[rare], np.arange(len(features) + 1))
        scattered = sparse.csr_array(rows, shape=(len(features), len(self._vocabulary))) @ self._all
        return dense.reshape(len(features), -1) @ self._common + scattered.toarray()


def _flat(features: list[Counts]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each count's term, its key and itself."""
    keys, counts, _ = zip(*features, strict=True)
    return (
        np.repeat(np.arange(len(keys)), [len(own) for own in keys]),
        np.concatenate(keys),
        np.concatenate(counts),
    )
