"""A grammar as a search space."""

import copy
import functools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.parameters import Parameter
from surrobench.core.pool import Pool
from surrobench.core.seeds import draw_seed, generator
from surrobench.core.space import Codes, EncodingName, Point, SearchSpace
from surrobench.core.vector import Space
from surrobench.nas_spaces.census import Census
from surrobench.nas_spaces.deriving import Deriver
from surrobench.nas_spaces.graphs.builder import Graph, GraphBuilder, Operation
from surrobench.nas_spaces.language.checks import check_rules, reachable
from surrobench.nas_spaces.language.resolving import resolve
from surrobench.nas_spaces.language.statements import read_statements
from surrobench.nas_spaces.nb201 import from_official
from surrobench.nas_spaces.notation import Source
from surrobench.nas_spaces.term import Term, read_term, write_term
from surrobench.nas_spaces.variation import Variation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from surrobench.nas_spaces.encodings import Encoding

DEFAULT_ENCODING: EncodingName = "both"
REFERENCE_TERMS = 256
REMEMBERED_TERMS = 2048


@dataclass(frozen=True, slots=True)
class Genome:
    """A term's code: a derivation for the main term and for each variable, and its hyperparameters' code."""

    parts: tuple[str, ...]
    values: tuple[float, ...]


class Grammar(SearchSpace):
    """The terms of a grammar that meet its constraints, each with a value for any hyperparameters.

    A point is a `Term`. Its text is accepted too, with shared variables written out or not.
    """

    evolves = True

    def __init__(
        self,
        name: str,
        source: str,
        hyperparameters: Mapping[str, Parameter] | None = None,
        encoding: EncodingName = DEFAULT_ENCODING,
    ) -> None:
        statements = read_statements(name, source)
        self.name, self.source, self.network = name, source, statements.network
        self.rules = resolve(statements)
        check_rules(self.rules, statements)
        self.census = Census(self.rules, statements.source)
        self.hyperparameters = _hyperparameters(statements.hyperparameters, hyperparameters)
        """As a `Space`, or None."""
        others = self.hyperparameters.size if self.hyperparameters else 1
        self.size = None if others is None else others * self.census.size
        used = [self.rules.nonterminals[n] for n in reachable(self.rules, self.rules.parts[0].nonterminal)]
        self._used = [production for rule in used for production in rule.productions]
        self.unused = [rule for rule in statements.rules if not any(rule in p.path for p in self._used)]
        """Nonterminals that no term passes through."""
        self.graphs = GraphBuilder(self.rules)
        self.encoding = _read_encoding(encoding)
        self._aliases, self._variation = statements.aliases, Variation(self.census)
        self._variables = [(chr(p.number), p.variable) for p in self.rules.productions if p.variable]
        self._remembered: dict[str, tuple[Term, Genome]] = {}
        self._encodings: dict[str, Encoding] = {}

    def __repr__(self) -> str:
        return f"Grammar({self.name!r})"

    def __reduce__(self) -> tuple[Callable[..., "Grammar"], tuple[Any, ...]]:
        parameters = self.hyperparameters.parameters if self.hyperparameters else None
        return Grammar, (self.name, self.source, parameters, self.encoding)

    @property
    def primitives(self) -> list[str]:
        """The names of all that a network's edges can hold."""
        found, waiting, seen = set(), [self.rules.parts[0].nonterminal], set()
        while waiting:
            seen.add(number := waiting.pop())
            for p in self.rules.nonterminals[number].productions:
                inner = [self.rules.parts[p.variable].nonterminal] if p.variable else []
                if p.operator and p.operator.kind != "primitive":
                    inner = [p.arguments[e.argument] for e in p.operator.edges if e.argument is not None]
                    found |= {edge.label for edge in p.operator.edges if edge.argument is None}
                elif not p.variable:
                    found.add(p.symbol)
                waiting += set(inner) - seen
        return sorted(found)

    # Reading and writing terms

    def point(self, given: Any) -> Term:
        return self._read(given)[0]

    def _read(self, given: Any) -> tuple[Term, Genome]:
        if not isinstance(given, str):
            raise InputError(
                f'A point of a grammar is a term such as "Cell(id, zero, ...)"; got {brief(given)}.'
            )
        if known := self._remembered.get(given):
            return known
        official = self.network == "nb201" and given.lstrip().startswith("|")
        source = Source("The term", from_official(given) if official else str(given))
        written = read_term(source)
        parts = Deriver(self.rules, self._aliases, source).parts(written)
        if self.hyperparameters is None:
            if written.hyperparameters:
                raise InputError(f'{self.name} has no hyperparameters. End the term before "with".')
            return self._remember(Genome(parts, ()), {})
        try:
            values = self.hyperparameters.point(written.hyperparameters)
        except InputError as error:
            example = ", ".join(f"{name} = ..." for name in self.hyperparameters.parameters)
            raise InputError(f"{error} A term of {self.name} ends: with {example}") from None
        return self._remember(
            Genome(parts, tuple(self.hyperparameters.to_codes([values])[0].tolist())), values
        )

    def _remember(self, genome: Genome, values: Mapping[str, Any]) -> tuple[Term, Genome]:
        main, *others = map(self.rules.text, genome.parts)
        variables = {part.name: text for part, text in zip(self.rules.parts[1:], others, strict=True)}
        term = write_term(main, variables, values)
        if len(self._remembered) >= REMEMBERED_TERMS:
            del self._remembered[next(iter(self._remembered))]
        self._remembered[term] = term, genome
        return term, genome

    def to_codes(self, points: list[Point]) -> Codes:
        return _codes([self._read(point)[1] for point in points])

    def to_points(self, codes: Codes) -> list[Point]:
        if self.hyperparameters is None:
            return [self._remember(genome, {})[0] for genome in codes]
        # Coded again from the values, so that a term has one code whether it was drawn or read.
        values = self.hyperparameters.to_points(self.hyperparameter_codes(codes))
        again = self.hyperparameters.to_codes(values).tolist()
        return [
            self._remember(Genome(g.parts, tuple(c)), v)[0]
            for g, c, v in zip(codes, again, values, strict=True)
        ]

    def hyperparameter_codes(self, codes: Sequence[Genome] | Codes) -> np.ndarray:
        width = len(self.hyperparameters.parameters) if self.hyperparameters else 0
        return np.array([genome.values for genome in codes], dtype=float).reshape(len(codes), width)

    def substituted(self, genome: Genome) -> str:
        """One derivation, with each variable's in its place."""
        derivation = genome.parts[0]
        while any(character in derivation for character, _ in self._variables):
            derivation = derivation.translate({ord(c): genome.parts[part] for c, part in self._variables})
        return derivation

    # Graphs

    def graph(self, term: Point, fold: int | None = None, part: str | None = None) -> Graph:
        """The pruned, node-labelled graph that kernels see. In fold l, operators at depth l stay one node."""
        if fold is not None and (type(fold) is not int or fold < 1):
            raise InputError(
                f"fold is a whole number, 1 or more, or None for the full graph; got {brief(fold)}."
            )
        return self.graphs.graph(self.substituted(self._read(term)[1]), fold, self._part(part))

    def operations(self, term: Point, part: str | None = None) -> tuple[Operation, ...]:
        """The edges of the pruned network, each after all those into its source. Empty if there is no path."""
        return self.graphs.operations(self.substituted(self._read(term)[1]), self._part(part))

    def draw(self, term: Point, fold: int | None = None) -> "Figure":
        """A Matplotlib figure of the term's graph, or of one of its folds."""
        from surrobench.nas_spaces.graphs.drawing import draw_graphs

        return draw_graphs({part: self.graph(term, fold, part) for part in self.graphs.parts})

    def _part(self, name: str | None) -> int:
        if name not in (None, *self.graphs.parts):
            raise InputError(f'A term has no part "{name}". {suggest(name, filter(None, self.graphs.parts))}')
        return 0 if name is None else self.graphs.parts.index(name)

    # Encoding

    def encoded(self, encoding: EncodingName) -> "Grammar":
        other = object.__new__(Grammar)
        vars(other).update(copy.copy(vars(self)), encoding=_read_encoding(encoding))
        return other

    def _blocks(self) -> list[tuple["Encoding", Callable[[Genome], str]]]:
        from surrobench.nas_spaces.encodings import HashedLabels, Positions  # SciPy is slow to import

        readers: dict[str, Callable[[Genome], str]] = {}
        if self.encoding != "wl":
            readers |= {str(n): functools.partial(_part_of, n) for n in range(len(self.rules.parts))}
        if self.encoding != "positions" or self.census.size == 1:  # one term has no choices to list
            readers["wl"] = self.substituted
        missing = readers.keys() - self._encodings.keys()
        reference = self.random_codes(REFERENCE_TERMS if missing else 0, generator(0, "reference terms"))
        for name in missing:
            arities = self.graphs.templates.arities
            block = HashedLabels(self.graphs) if name == "wl" else Positions(self.rules, int(name), arities)
            block.calibrate([readers[name](genome) for genome in reference])
            self._encodings[name] = block
        return [(self._encodings[name], read) for name, read in readers.items()]

    @property
    def dim(self) -> int:  # type: ignore[override]
        return sum(block.dim for block, _ in self._blocks()) + (
            self.hyperparameters.dim if self.hyperparameters else 0
        )

    def embed(self, codes: Codes) -> np.ndarray:
        if not len(codes):
            return np.zeros((0, self.dim))
        blocks = [block([read(genome) for genome in codes]) for block, read in self._blocks()]
        if self.hyperparameters:
            blocks.append(self.hyperparameters.embed(self.hyperparameter_codes(codes)))
        return np.concatenate(blocks, axis=1)

    # Sampling

    def _random_values(self, count: int, rng: np.random.Generator) -> list[tuple[float, ...]]:
        if self.hyperparameters is None:
            return [()] * count
        return list(map(tuple, self.hyperparameters.random_codes(count, rng).tolist()))

    def random_codes(self, count: int, rng: np.random.Generator) -> Codes:
        quick, census = random.Random(draw_seed(rng)), self.census
        return _codes(
            [
                Genome(
                    tuple(census.sample(whole, self.rules.depth, quick) for whole in census.wholes), values
                )
                for values in self._random_values(count, rng)
            ]
        )

    def design(self, rng: np.random.Generator) -> Iterator[Point]:
        while True:
            yield from self.to_points(self.random_codes(1, rng))

    def all_codes(self) -> Codes:
        values = self.hyperparameters.all_codes().tolist() if self.hyperparameters else [()]
        terms = map(self.census.numbered, range(self.census.size))
        return _codes([Genome(parts, tuple(own)) for parts in terms for own in values])

    def distinct_codes(self, count: int, rng: np.random.Generator) -> Codes:
        if self.size is not None and self.size <= 4 * count:
            return super().distinct_codes(count, rng)
        found: dict[Genome, None] = {}
        while len(found) < count:
            number = int.from_bytes(rng.bytes(self.census.size.bit_length() // 8 + 8)) % self.census.size
            found[Genome(self.census.numbered(number), self._random_values(1, rng)[0])] = None
        return _codes(list(found))

    # Variation

    def perturb(self, codes: Codes, scales: np.ndarray, rng: np.random.Generator) -> Codes:
        quick = random.Random(draw_seed(rng))
        return _codes([self._mutant(g, scale, quick, rng) for g, scale in zip(codes, scales, strict=True)])

    def _mutant(self, genome: Genome, scale: float, quick: random.Random, rng: np.random.Generator) -> Genome:
        """One part, or the hyperparameters, is changed. Each that can be is as likely."""
        parts = [number for number, whole in enumerate(self.census.wholes) if whole.terms > 1]
        others = self.hyperparameters if self.hyperparameters and self.hyperparameters.size != 1 else None
        if not parts and not others:
            return genome
        chosen = int(quick.random() * (len(parts) + bool(others)))
        if others and chosen == len(parts):
            values = others.perturb(self.hyperparameter_codes([genome]), np.array([scale]), rng)
            return Genome(genome.parts, tuple(values[0].tolist()))
        if child := self._variation.mutate(genome.parts[parts[chosen]], quick):
            return _with_part(genome, parts[chosen], child)
        # Lopsided weights or tight constraints may leave no neighbour in reach.
        return next(other for other in self.distinct_codes(2, rng) if other != genome)

    def _crossed(self, first: Genome, second: Genome | None, quick: random.Random) -> Genome:
        """In one part that allows it. With no second parent, two of the first's subtrees trade places."""
        if second is not None:
            pairs = zip(first.values, second.values, strict=True)
            first = Genome(first.parts, tuple(pair[quick.random() < 0.5] for pair in pairs))
        for part in sorted(range(len(first.parts)), key=lambda _: quick.random()):
            own, vary = first.parts[part], self._variation
            if child := vary.cross(own, second.parts[part], quick) if second else vary.self_cross(own, quick):
                return _with_part(first, part, child)
        return first

    def cross(self, first: Point, second: Point, seed: int = 0) -> Term:
        """The first term, with one subtree replaced by one of the second's if that is possible."""
        quick = random.Random(draw_seed(generator(seed, "cross")))
        return self.to_points(_codes([self._crossed(self._read(first)[1], self._read(second)[1], quick)]))[0]

    def self_cross(self, term: Point, seed: int = 0) -> Term:
        """The term, with two of its subtrees in each other's places if that is possible."""
        quick = random.Random(draw_seed(generator(seed, "self-cross")))
        return self.to_points(_codes([self._crossed(self._read(term)[1], None, quick)]))[0]

    def breed(self, firsts: Codes, seconds: Codes, rng: np.random.Generator) -> Codes:
        """Mutation for half of the pairs, self-crossover for a quarter and crossover for the rest."""
        quick, children = random.Random(draw_seed(rng)), []
        for first, second in zip(firsts, seconds, strict=True):
            way = quick.random()
            child = first if way < 0.5 else self._crossed(first, second if way < 0.75 else None, quick)
            children.append(
                child if child != first else self._mutant(first, 0.3 * 0.02 ** quick.random(), quick, rng)
            )
        return _codes(children)

    def as_parameter(self) -> Parameter:
        raise InputError(
            'A grammar cannot be a parameter. Give it the others: sb.grammar(..., hyperparameters={"rate": ...}).'
        )


def _codes(genomes: list[Genome]) -> Codes:
    return np.fromiter(genomes, dtype=object, count=len(genomes))


def _part_of(part: int, genome: Genome) -> str:
    return genome.parts[part]


def _with_part(genome: Genome, part: int, derivation: str) -> Genome:
    return Genome((*genome.parts[:part], derivation, *genome.parts[part + 1 :]), genome.values)


def _read_encoding(given: Any) -> Any:
    if (name := match(given, get_args(EncodingName))) is None:
        raise InputError(f"There is no encoding {brief(given)}. {suggest(given, get_args(EncodingName))}")
    return name


def _hyperparameters(declared: Mapping[str, Parameter], given: Any) -> Space | None:
    given = given.parameters if isinstance(given, Space) else {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputError(
            f'hyperparameters maps names to parameters, as in {{"rate": sb.Real(0, 1)}}; got {brief(given)}.'
        )
    for name, parameter in given.items():
        if not (isinstance(name, str) and name.isidentifier()) or isinstance(parameter, Pool):
            raise InputError(
                f"The hyperparameter {brief(name)} needs a name of letters, digits and underscores, and to be "
                "Real, Integer, Ordinal or Categorical."
            )
    return Space({**declared, **given}) if declared or given else None
