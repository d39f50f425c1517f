"""An Optuna study in memory, on which each of its samplers runs."""

import math
from abc import abstractmethod
from typing import Any

from surrobench.bo_loop.baselines.library import LibraryOptimiser, Losses, integer_range
from surrobench.core.space import Codes
from surrobench.core.space.parameters import Parameter, Real


class OptunaOptimiser(LibraryOptimiser):
    logger = "optuna"
    takes_constraints = True

    @abstractmethod
    def _sampler(self, results: int) -> Any:
        """The sampler, which starts from so many results."""

    def _open(self, results: list[tuple[Codes, Losses]]) -> None:
        import optuna

        inputs, directions = self._inputs, ["minimize"] * self._objectives
        self._distributions = dict(zip(inputs.names, map(_distribution, inputs.parameters), strict=True))
        self._study = optuna.create_study(directions=directions, sampler=self._sampler(len(results)))
        self._failure = [math.inf] * next(len(losses) for _, losses in results if losses is not None)
        for code, losses in results:
            self._add(code, losses)

    def _ask(self) -> tuple[Codes, Any]:
        trial = self._study.ask(self._distributions)
        return self._inputs.from_values(trial.params), trial

    def _tell(self, trial: Any, losses: Losses) -> None:
        # Samplers ignore a trial that is marked as failed, and so would go back to it for ever.
        values = self._failure if losses is None else losses.tolist()
        for number, value in enumerate(values[self._objectives :]):
            trial.set_constraint(str(number), value)
        self._study.tell(trial, values[: self._objectives])

    def _add(self, code: Codes, losses: Losses) -> None:
        self._tell(self._trial_at(code), losses)

    def _trial_at(self, code: Codes) -> Any:
        self._study.enqueue_trial(self._inputs.to_values(code))
        return self._study.ask(self._distributions)


def _distribution(parameter: Parameter) -> Any:
    from optuna import distributions

    if isinstance(parameter, Real):
        return distributions.FloatDistribution(0, 1)
    if bounds := integer_range(parameter):
        return distributions.IntDistribution(*bounds[:2], log=bounds[2])
    return distributions.CategoricalDistribution(range(parameter.levels))
