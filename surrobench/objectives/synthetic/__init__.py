"""Test functions given by a formula."""

from surrobench.objectives.synthetic.classic import Ackley, Branin, Hartmann6

__all__ = ["Ackley", "Branin", "Hartmann6"]
