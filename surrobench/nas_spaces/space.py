"""A grammar as a search space."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from surrobench.core.errors import InputError, brief, match, suggest
from surrobench.core.seeds import generator
from surrobench.core.space import Codes, EncodingName, Point, SearchSpace
from surrobench.core.space.parameters import Parameter
from surrobench.core.space.pool import Pool
from surrobench.core.space.vector import Space
from surrobench.nas_spaces import genotypes, nb201
from surrobench.nas_spaces.counting import TermCounter
from surrobench.nas_spaces.deriving import Deriver
from surrobench.nas_spaces.encodings import Encoder
from surrobench.nas_spaces.genomes import Genome, Genomes, as_codes, python_generator
from surrobench.nas_spaces.graphs.builder import Graph, GraphBuilder, Operation
from surrobench.nas_spaces.language.checks import check_rules, reachable
from surrobench.nas_spaces.language.resolving import resolve
from surrobench.nas_spaces.language.statements import read_statements
from surrobench.nas_spaces.notation import Source
from surrobench.nas_spaces.term import Term, read_term, write_term

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_ENCODING: EncodingName = "wl"
REMEMBERED_TERMS = 2048
_NOTATIONS = {"nb201": nb201, "darts": genotypes}


class Grammar(SearchSpace):
    """A space of architectures: the terms of a grammar that meet its constraints.

    `grammar` returns one. It has the methods of every `SearchSpace`. A point is a `Term`, with a value for
    each hyperparameter. Its text is accepted too, with shared variables written out or not.

    Attributes:
        name: The built-in grammar's name, or the path of its file.
        source: The text of the grammar.
        hyperparameters: A `Space` of the parameters that are searched beside the term, or None.

    Example:
        >>> import surrobench as sb
        >>> space = sb.grammar("nb201")
        >>> space.primitives
        ['avg_pool', 'conv1x1', 'conv3x3', 'id', 'zero']
        >>> space.graph("Cell(conv3x3, zero, zero, zero, avg_pool, zero)")
        Graph(labels=('input', 'conv3x3', 'avg_pool', 'output'), arcs=((0, 1), (1, 2), (2, 3)))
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
        self.counter = TermCounter(self.rules, statements.source)
        self.hyperparameters = _hyperparameters(statements.hyperparameters, hyperparameters)
        self.genomes = Genomes(self.counter, self.hyperparameters)
        self.size = self.genomes.size
        used = [self.rules.nonterminals[n] for n in reachable(self.rules, self.rules.parts[0].nonterminal)]
        passed = {name for rule in used for production in rule.productions for name in production.path}
        self.unused = [name for name in statements.rules if name not in passed]
        """Nonterminals that no term passes through."""
        self.graphs = GraphBuilder(self.rules)
        ordered = sorted({name.symbol for name in statements.ordered})
        self.ordered_graphs = GraphBuilder(self.rules, ordered) if ordered else self.graphs
        self.encoding = _read_encoding(encoding)
        self._aliases, self._default_parts = statements.aliases, self.counter.numbered(0)
        self._remembered: dict[str, tuple[Term, Genome]] = {}
        self._encoder = Encoder(self.genomes, self.graphs)

    def __repr__(self) -> str:
        return f"Grammar({self.name!r})"

    def __reduce__(self) -> tuple[Callable[..., "Grammar"], tuple[Any, ...]]:
        parameters = self.hyperparameters.parameters if self.hyperparameters else None
        return Grammar, (self.name, self.source, parameters, self.encoding)

    @property
    def primitives(self) -> list[str]:
        """The names of all the operations that an edge of a network can hold, in sorted order."""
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
        notation = _NOTATIONS.get(self.network)
        official = notation and notation.OPENING.match(given)
        source = Source("The term", notation.from_official(given) if notation and official else str(given))
        written = read_term(source)
        parts = Deriver(self.rules, self._aliases, source, self._default_parts).parts(written)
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

    def official(self, term: Point) -> str:
        """Write a term as its own field does. Wherever a term is accepted, so is this text.

        Args:
            term: A term of `nb201` or `darts`.

        Returns:
            NAS-Bench-201's architecture string, or a DARTS genotype. Neither has the hyperparameters.

        Raises:
            InputError: If the term has no such notation.
        """
        point, notation = self.point(term), _NOTATIONS.get(self.network)
        if not (text := notation and notation.to_official(point)):
            raise InputError(
                f"Only the cells of nb201 and darts have an official notation, and {brief(point)} is none."
            )
        return text

    def to_codes(self, points: list[Point]) -> Codes:
        return as_codes([self._read(point)[1] for point in points])

    def to_points(self, codes: Codes) -> list[Point]:
        if self.hyperparameters is None:
            return [self._remember(genome, {})[0] for genome in codes]
        # Coded again from the values, so that a term has one code whether it was drawn or read.
        values = self.hyperparameters.to_points(self.genomes.values(codes))
        again = self.hyperparameters.to_codes(values).tolist()
        return [
            self._remember(Genome(g.parts, tuple(c)), v)[0]
            for g, c, v in zip(codes, again, values, strict=True)
        ]

    # Graphs

    def graph(self, term: Point, fold: int | None = None, part: str | None = None) -> Graph:
        """Give the pruned, node-labelled graph that graph kernels see.

        Args:
            term: A term of the grammar.
            fold: The depth at which each operator stays one node, or None for the full graph.
            part: The name of one of a term's separate graphs, such as DARTS's "reduction". By default, the
                first.

        Returns:
            A named tuple of the nodes' `labels`, in topological order, and the `arcs` between their indices.
        """
        return self.graphs.graph(
            self.genomes.substituted(self._read(term)[1]), _read_fold(fold), self._part(part)
        )

    def operations(self, term: Point, part: str | None = None) -> tuple[Operation, ...]:
        """List the edges of the pruned network, each after all those that enter its source.

        Args:
            term: A term of the grammar.
            part: The name of one of a term's separate graphs. By default, the first.

        Returns:
            A named tuple for each edge: `source`, `sink`, `primitive` and `settings`. The input is vertex 0
            and the output vertex 1. There are none if no path joins them.
        """
        return self.graphs.operations(self.genomes.substituted(self._read(term)[1]), self._part(part))

    def draw(self, term: Point, fold: int | None = None) -> "Figure":
        """Draw a term's graphs. A large graph becomes an outline of numbered blocks.

        Args:
            term: A term of the grammar.
            fold: The depth at which each operator stays one node, or None for the full graph.

        Returns:
            A Matplotlib figure.
        """
        from surrobench.nas_spaces.graphs.drawing import draw_term

        term, genome = self._read(term)
        return draw_term(
            self.graphs,
            self.counter,
            self.genomes.substituted(genome),
            _read_fold(fold),
            term.hyperparameters,
        )

    def _part(self, name: str | None) -> int:
        if name not in (None, *self.graphs.parts):
            raise InputError(f'A term has no part "{name}". {suggest(name, filter(None, self.graphs.parts))}')
        return 0 if name is None else self.graphs.parts.index(name)

    # Encoding

    def encoded(self, encoding: EncodingName) -> "Grammar":
        other = object.__new__(Grammar)
        vars(other).update(vars(self), encoding=_read_encoding(encoding))
        return other

    @property
    def dim(self) -> int:  # type: ignore[override]
        """The length of a point's encoding."""
        return self._encoder.dim(self.encoding) + (self.hyperparameters.dim if self.hyperparameters else 0)

    def embed(self, codes: Codes) -> np.ndarray:
        if not len(codes):
            return np.zeros((0, self.dim))
        others = [self.hyperparameters.embed(self.genomes.values(codes))] if self.hyperparameters else []
        return np.concatenate([*self._encoder.blocks(self.encoding, codes), *others], axis=1)

    # Sampling and variation

    def random_codes(self, count: int, rng: np.random.Generator) -> Codes:
        return as_codes(self.genomes.sample(count, rng))

    def design(self, rng: np.random.Generator) -> Iterator[Point]:
        while True:
            yield from self.to_points(self.random_codes(1, rng))

    def all_codes(self) -> Codes:
        return as_codes(self.genomes.every())

    def distinct_codes(self, count: int, rng: np.random.Generator) -> Codes:
        return as_codes(self.genomes.distinct(count, rng))

    def perturb(self, codes: Codes, scales: np.ndarray, rng: np.random.Generator) -> Codes:
        python_rng = python_generator(rng)
        return as_codes(
            [self.genomes.mutant(g, scale, python_rng, rng) for g, scale in zip(codes, scales, strict=True)]
        )

    def breed(self, firsts: Codes, seconds: Codes, rng: np.random.Generator) -> Codes:
        python_rng = python_generator(rng)
        return as_codes(
            [self.genomes.child(*pair, python_rng, rng) for pair in zip(firsts, seconds, strict=True)]
        )

    def cross(self, first: Point, second: Point, seed: int = 0) -> Term:
        return self._crossed(first, self._read(second)[1], seed)

    def self_cross(self, term: Point, seed: int = 0) -> Term:
        """Swap two of a term's subtrees that have the same nonterminal.

        Args:
            term: A term of the grammar.
            seed: The same seed gives the same swap.

        Returns:
            The new term, or the same one if no valid swap was found.
        """
        return self._crossed(term, None, seed)

    def _crossed(self, term: Point, other: Genome | None, seed: int) -> Term:
        child = self.genomes.crossed(self._read(term)[1], other, python_generator(generator(seed, "cross")))
        return self.to_points(as_codes([child]))[0]

    def as_parameter(self) -> Parameter:
        raise InputError(
            "A grammar cannot be a parameter. Give it the others instead, as in "
            'sb.grammar("nb201", hyperparameters={"rate": sb.Real(0, 1)}).'
        )


def _read_fold(given: Any) -> int | None:
    if given is not None and (type(given) is not int or not 1 <= given <= 10_000):
        raise InputError(
            f"fold is a whole number, 1 or more, or None for the full graph; got {brief(given)}."
        )
    return given


def _read_encoding(given: Any) -> Any:
    if (name := match(given, get_args(EncodingName))) is None:
        raise InputError(f"There is no encoding {brief(given)}. {suggest(given, get_args(EncodingName))}")
    return name


def _hyperparameters(declared: Mapping[str, Parameter], given: Any) -> Space | None:
    if isinstance(given, Space) and given.constraints:
        raise InputError("A grammar's hyperparameters take no constraints. Narrow their bounds instead.")
    given = given.parameters if isinstance(given, Space) else {} if given is None else given
    if not isinstance(given, Mapping):
        raise InputError(
            f'hyperparameters maps names to parameters, as in {{"rate": sb.Real(0, 1)}}; got {brief(given)}.'
        )
    for name, parameter in given.items():
        if not (isinstance(name, str) and name.isidentifier()) or isinstance(parameter, Pool):
            raise InputError(
                f"The hyperparameter {brief(name)} needs a name of letters, digits and _, and to be "
                "Real, Integer, Ordinal or Categorical."
            )
    return Space({**declared, **given}) if declared or given else None
