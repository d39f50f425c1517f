"""Look for the candidates that an acquisition function scores highest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from surrobench.bo_loop.acquisition.scoring import CompiledScorer, GradientScorer, Scorer
from surrobench.bo_loop.search import bfgs, lbfgs, slsqp
from surrobench.bo_loop.search.breeding import evolve
from surrobench.bo_loop.search.climbing import Stopping
from surrobench.bo_loop.search.compiled import climb_compiled
from surrobench.bo_loop.settings import CHILDREN, GENERATIONS, LoopSettings
from surrobench.core.diagnostics import SearchKind
from surrobench.core.space import Codes, SearchSpace
from surrobench.core.space.region import Region

NEAREST, FARTHEST = 0.005, 0.2
"""The range of distances, in the unit cube, at which raw samples are drawn near the best points."""
ALTERNATIONS = 3
"""Of continuous and discrete moves, in a space that has both."""
EVOLUTION_SCALES = (0.2, 0.002)


@dataclass(frozen=True)
class Search:
    """One step's way of searching a space. `inputs` turns codes into what the model sees."""

    space: SearchSpace | Region
    inputs: Callable[[Codes], np.ndarray]
    settings: LoopSettings
    best_codes: Codes
    """The best observed points."""
    gradients: bool
    rng: np.random.Generator
    one_pass: bool = False
    """Whether only the raw samples are scored."""

    @property
    def kind(self) -> SearchKind:
        size, small = self.space.size, 4 * self.settings.raw_samples
        if self.space.listed or (size is not None and size <= small and self.settings.discrete == "moves"):
            return "exhaustive"
        if self.one_pass:
            return "sampled"
        if self.space.evolves:
            return "evolution"
        if not len(self.space.free_columns):
            return "local"
        return "gradient" if self.gradients else "gradient_free"

    def raw_samples(self, size: int = 1) -> tuple[Codes, int]:
        """Codes for `raw_samples` blocks, and how many blocks, at the end, lie near the best points."""
        near = int(self.settings.raw_samples * self.settings.near_best)
        anywhere = self.space.random_codes((self.settings.raw_samples - near) * size, self.rng)
        centres = self.best_codes[self.rng.integers(len(self.best_codes), size=near * size)]
        scales = NEAREST * (FARTHEST / NEAREST) ** self.rng.random(len(centres))
        return np.concatenate([anywhere, self.space.perturb(centres, scales, self.rng)]), near

    def candidates(self, scorer: Scorer) -> tuple[Codes, np.ndarray]:
        """The candidates met on the way and their scores. The best may be a known point, so all are kept."""
        if self.kind == "exhaustive":
            codes = self.space.all_codes()
            return codes, self._score(scorer, codes)
        if self.kind == "sampled":
            codes = self.raw_samples()[0]
            return codes, self._score(scorer, codes)
        if self.kind == "evolution":
            assert isinstance(self.space, SearchSpace)
            return evolve(
                self.space, lambda codes: self._score(scorer, codes), self.best_codes, self.settings, self.rng
            )
        raw, near = self.raw_samples()
        met = [(raw, self._score(scorer, raw))]
        starts = self._starts(met[0][1], near)
        codes, scores = raw[starts], met[0][1][starts]
        for _ in range(ALTERNATIONS):
            if self.kind == "gradient":
                codes, scores = self._ascend(scorer, codes, 1)
            elif self.kind == "gradient_free":
                codes, scores = self._evolve(scorer, codes, scores)
            met.append((codes, scores))
            codes, climbed = self._climb(scorer, codes, scores, met)
            if self.kind != "gradient" or np.array_equal(climbed, scores):
                break
        return np.concatenate([codes for codes, _ in met]), np.concatenate([scores for _, scores in met])

    def best_block(self, scorer: Scorer, size: int) -> tuple[Codes, float, np.ndarray]:
        """`size` points moved together by gradient, their score, and which of them it does not depend on."""
        assert isinstance(scorer, GradientScorer)
        raw, near = self.raw_samples(size)
        blocks = raw.reshape(-1, size, *raw.shape[1:])
        starts = blocks[self._starts(self._score(scorer, raw, size), near)]
        codes, scores = self._ascend(scorer, np.concatenate(starts), size)
        best = int(scores.argmax())
        gradients = scorer.with_gradient(self.inputs(codes).reshape(len(scores), size, -1))[1][best]
        return codes[best * size : (best + 1) * size], scores[best], ~gradients.any(axis=1)

    def _score(self, scorer: Scorer, codes: Codes, size: int = 1) -> np.ndarray:
        rows = 1024 * size  # a large pool is never encoded whole
        parts = (self.inputs(codes[at : at + rows]) for at in range(0, len(codes), rows))
        return np.concatenate([scorer(x.reshape(len(x) // size, size, -1)) for x in parts])

    def _starts(self, scores: np.ndarray, near: int) -> np.ndarray:
        """The best raw samples. Those near the best points tend to crowd one peak, so they get a quota."""
        restarts, anywhere = self.settings.restarts, len(scores) - near
        share = max(min(round(restarts * self.settings.near_best), near), restarts - anywhere)
        ranked = np.argsort(-scores, kind="stable")
        return np.concatenate(
            [ranked[ranked < anywhere][: restarts - share], ranked[ranked >= anywhere][:share]]
        )

    def _ascend(self, scorer: Scorer, codes: Codes, size: int) -> tuple[Codes, np.ndarray]:
        """Follow the gradient in the free columns, then round to points of the space."""
        assert isinstance(scorer, GradientScorer)
        if size == 1 and self.space.climbing_constraints(codes[0]):
            return self._ascend_within(scorer, codes)
        free, blocks = self.space.free_columns, len(codes) // size
        x = self.inputs(codes).reshape(blocks, size, -1).copy()
        columns = slice(None) if len(free) == x.shape[2] else free
        bounds = self.space.free_bounds
        low, width = (0.0, 1.0) if bounds is None else (bounds[0], np.maximum(bounds[1] - bounds[0], 1e-12))

        def function(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            x[:, :, columns] = low + width * values.reshape(blocks, size, -1)
            scores, gradients = scorer.with_gradient(x)
            return scores, (width * gradients[:, :, columns]).reshape(blocks, -1)

        starts = np.clip((x[:, :, columns] - low) / width, 0, 1).reshape(blocks, -1)
        stopping = Stopping(self.settings.iterations, self.settings.racing)
        climber = (
            bfgs if self.settings.climber == "bfgs" and starts.shape[1] <= bfgs.MOST_COORDINATES else lbfgs
        )
        if climber is bfgs and isinstance(scorer, CompiledScorer):
            ends, scores = climb_compiled(scorer, x, free, low, width, starts, stopping)
        else:
            ends, scores = climber.maximise(function, starts, stopping)
        codes = self.space.moved(codes, low + width * ends.reshape(len(codes), -1))
        rounded = self.settings.discrete == "rounding" or self.space.feasible
        return codes, self._score(scorer, codes, size) if rounded else scores

    def _ascend_within(self, scorer: GradientScorer, codes: Codes) -> tuple[Codes, np.ndarray]:
        """The same, where the free columns have constraints."""
        free, bounds = self.space.free_columns, self.space.free_bounds
        box = (0.0, 1.0) if bounds is None else (bounds[0], bounds[1])

        def climb(code: Codes, x: np.ndarray) -> np.ndarray:
            def function(values: np.ndarray) -> tuple[float, np.ndarray]:
                x[free] = values
                scores, gradients = scorer.with_gradient(x[None, None])
                return scores[0], gradients[0, 0, free]

            constraints = self.space.climbing_constraints(code) or []
            return slsqp.maximise(function, x[free], box, constraints, self.settings.iterations)

        codes = self.space.moved(codes, np.array(list(map(climb, codes, self.inputs(codes).copy()))))
        return codes, self._score(scorer, codes)

    def _evolve(self, scorer: Scorer, codes: Codes, scores: np.ndarray) -> tuple[Codes, np.ndarray]:
        """Replace each start by the best of its random children, with steps that shrink."""
        codes, scores, rows = codes.copy(), scores.copy(), np.arange(len(codes))
        for scale in np.geomspace(*EVOLUTION_SCALES, min(GENERATIONS, self.settings.iterations)):
            parents = codes.repeat(CHILDREN, axis=0)
            children = self.space.perturb(
                parents, self.rng.lognormal(np.log(scale), 0.5, len(parents)), self.rng
            )
            child_scores = self._score(scorer, children)
            best = rows * CHILDREN + child_scores.reshape(-1, CHILDREN).argmax(axis=1)
            better = child_scores[best] > scores
            codes[better], scores[better] = children[best[better]], child_scores[best[better]]
        return codes, scores

    def _climb(
        self, scorer: Scorer, codes: Codes, scores: np.ndarray, met: list[tuple[Codes, np.ndarray]]
    ) -> tuple[Codes, np.ndarray]:
        """Move each start to its best discrete neighbour for as long as that gains."""
        codes, scores = codes.copy(), scores.copy()
        climbing = list(range(len(codes)))
        for _ in range(self.settings.iterations):
            climbing = list({codes[start].tobytes(): start for start in climbing}.values())  # paths merge
            around = {start: self.space.neighbours(codes[start], self.rng) for start in climbing}
            around = {start: near for start, near in around.items() if len(near)}
            if not around:
                break
            neighbours = np.concatenate(list(around.values()))
            found = self._score(scorer, neighbours)
            met.append((neighbours, found))
            climbing, ends = [], np.cumsum([len(near) for near in around.values()])
            for (start, near), near_scores in zip(around.items(), np.split(found, ends[:-1]), strict=True):
                if near_scores.max() > scores[start]:
                    codes[start], scores[start] = near[near_scores.argmax()], near_scores.max()
                    climbing.append(start)
        return codes, scores
