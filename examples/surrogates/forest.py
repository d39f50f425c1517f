"""A random forest as a surrogate. Each tree is one plausible function."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

import surrobench as sb


class Forest(sb.ArraySurrogate):
    def __init__(self, trees: int = 50, leaf_size: int = 1):
        self.trees, self.leaf_size = trees, leaf_size

    def fit_arrays(self, x, y, rng):
        seed = rng.integers(2**31)
        forest = RandomForestRegressor(self.trees, min_samples_leaf=self.leaf_size, random_state=seed)
        forest.fit(x, y if y.shape[1] > 1 else y[:, 0])

        def draw(x_new, n_draws, rng):
            functions = np.array([tree.predict(x_new).reshape(len(x_new), -1) for tree in forest])
            return functions[rng.integers(self.trees, size=n_draws)]

        return draw
