"""`BayesianNetwork`: the public interface, in which variables and states have names."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from spamnb.errors import InputError
from spamnb.network import bif, inference, limits, parameters, sampling
from spamnb.network.definition import checked_dag, checked_tables
from spamnb.network.graph import MISSING, Array, Codes, Dag, Net
from spamnb.network.table import Schema, TableLike, columns_of, states_in
from spamnb.text.files import read_text

Evidence = Mapping[str, object]
Seed = int | np.random.Generator | None


class BayesianNetwork:
    """Discrete variables, each with a table of its probabilities given its parents.

    A variable's table has an axis for each parent, in the order of `edges`, and then its own.
    Without `tables`, all states are equally likely until `fit` is called.

    >>> net = BayesianNetwork(
    ...     {"rain": ["yes", "no"], "grass": ["wet", "dry"]},
    ...     [("rain", "grass")],
    ...     {"rain": [0.2, 0.8], "grass": [[0.9, 0.1], [0.1, 0.9]]},
    ... )
    >>> round(net.query("rain", {"grass": "wet"})["yes"], 3)
    0.692

    A table of data is {column: values} or a DataFrame, in which None or NaN is a missing value.
    """

    def __init__(
        self,
        states: Mapping[str, Iterable[object]],
        edges: Iterable[tuple[str, str]] = (),
        tables: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        self._schema = Schema(states)
        self._names = self._schema.variables.names
        dag = checked_dag(self._schema, edges)
        if tables is None:
            self._net = Net(dag, [np.full(shape, 1 / shape[-1]) for shape in dag.table_shapes])
        else:
            self._net = Net(dag, checked_tables(self._schema, dag, tables))
        self.trace_: tuple[float, ...] = ()  # the objective, step by step, in the last `fit`

    def __repr__(self) -> str:
        return f"<BayesianNetwork of {len(self._names)} variables and {len(self.edges)} edges>"

    @property
    def states(self) -> dict[str, list[str]]:
        return {n: list(s.names) for n, s in zip(self._names, self._schema.states, strict=True)}

    @property
    def edges(self) -> list[tuple[str, str]]:
        """(parent, child) pairs."""
        return _edges(self._names, self._net.dag)

    @property
    def parents(self) -> dict[str, list[str]]:
        families = zip(self._names, self._net.dag.parents, strict=True)
        return {child: [self._names[one] for one in parents] for child, parents in families}

    @property
    def tables(self) -> dict[str, Array]:
        """A copy of each variable's table."""
        return {n: table.copy() for n, table in zip(self._names, self._net.tables, strict=True)}

    def resolve(self, variable: str, state: str | None = None) -> tuple[str, list[str]]:
        """The network's spelling of a variable, and of one state or by default all of them."""
        number = self._number(variable)
        states = self._schema.states[number]
        chosen = states.names if state is None else [states.names[states.number(state)]]
        return self._names[number], list(chosen)

    # Files

    @classmethod
    def from_bif(cls, text: str) -> Self:
        found = bif.parse(text)
        edges = [(parent, child) for child, own in found.parents.items() for parent in own]
        return cls(found.states, edges, found.tables)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Read a BIF file."""
        text = read_text(path)
        try:
            return cls.from_bif(text)
        except InputError as error:
            raise type(error)(f"{path}: {error}") from None

    def to_bif(self) -> str:
        return bif.render(bif.ParsedNetwork(self.states, self.parents, self.tables))

    def write(self, path: str | Path) -> None:
        """Write a BIF file. An existing file is replaced atomically."""
        bif.save(self.to_bif(), Path(path))

    def to_dot(self) -> str:
        """The graph, for Graphviz to draw."""
        quoted = {n: '"' + n.replace("\\", "\\\\").replace('"', '\\"') + '"' for n in self._names}
        lines = [*quoted.values(), *(f"{quoted[a]} -> {quoted[b]}" for a, b in self.edges)]
        return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"

    # Inference

    def query(
        self,
        target: str,
        evidence: Evidence | None = None,
        *,
        samples: int | None = None,
        seed: Seed = 0,
    ) -> dict[str, float]:
        """P(target | evidence) by state: exact, or by likelihood weighting with `samples`."""
        if isinstance(target, list | tuple | set):
            raise InputError("query takes one variable, not a list: for several, use posteriors")
        return self.posteriors([target], evidence, samples=samples, seed=seed)[target]

    def posteriors(
        self,
        targets: Sequence[str],
        evidence: Evidence | None = None,
        *,
        samples: int | None = None,
        seed: Seed = 0,
    ) -> dict[str, dict[str, float]]:
        """`query` for each of several targets, in one pass."""
        targets = _listed(targets)
        numbers = [self._number(target) for target in targets]
        answers = self._posteriors(self._schema.encode_row(evidence), numbers, samples, seed)
        return {
            target: dict(zip(self._schema.states[number].names, answer[0].tolist(), strict=True))
            for target, number, answer in zip(targets, numbers, answers, strict=True)
        }

    def predict_proba(
        self, target: str, table: TableLike, *, samples: int | None = None, seed: Seed = 0
    ) -> Array:
        """(rows, states): P(target | the rest of each row). The target's column is not used."""
        number = self._number(target)
        codes = self._schema.encode(table, without=number)
        return self._posteriors(codes, [number], samples, seed)[0]

    def predict(self, target: str, table: TableLike) -> list[str]:
        """The target's most probable state in each row."""
        states = self._schema.states[self._number(target)].names
        return [states[best] for best in self.predict_proba(target, table).argmax(axis=1)]

    def probability(self, evidence: Evidence) -> float:
        """The joint probability of the states of some variables, or of all."""
        codes = self._schema.encode_row(evidence)
        return float(np.exp(inference.log_probabilities(self._net, codes)[0]))

    def log_likelihood(self, table: TableLike) -> Array:
        """(rows,): log P(what each row observes)."""
        return inference.log_probabilities(self._net, self._schema.encode(table))

    def most_probable(self, evidence: Evidence | None = None) -> dict[str, str]:
        """The most probable explanation: the best joint state of all variables, given some."""
        codes = inference.most_probable(self._net, self._schema.encode_row(evidence))
        return {name: states[0] for name, states in self._schema.decode(codes).items()}

    def complete(self, table: TableLike) -> dict[str, list[str]]:
        """The most probable explanation of each row, as a table with nothing missing."""
        return self._schema.decode(inference.most_probable(self._net, self._schema.encode(table)))

    def next_checks(
        self, targets: Sequence[str], evidence: Evidence | None = None
    ) -> dict[str, float]:
        """Rank the unobserved variables by mutual information with the targets, in bits."""
        codes = self._schema.encode_row(evidence)
        numbers = [self._number(target) for target in _listed(targets)]
        checks = [one for one in np.flatnonzero(codes == MISSING).tolist() if one not in numbers]
        bits = inference.information(self._net, codes, numbers, checks)
        return {self._names[checks[at]]: float(bits[at]) for at in np.argsort(-bits, kind="stable")}

    def sample(
        self, rows: int, evidence: Evidence | None = None, *, seed: Seed = None
    ) -> dict[str, list[str]]:
        """A table of independent draws from P(all variables | evidence)."""
        if not isinstance(rows, Integral) or rows < 0:
            raise InputError(f"cannot draw {rows} rows: give a whole number, 0 or more")
        codes = self._schema.blank(rows)
        codes[:] = self._schema.encode_row(evidence)
        random = np.random.default_rng(seed)
        return self._schema.decode(sampling.posterior_draws(self._net, codes, random))

    # Learning

    def fit(
        self, table: TableLike, method: str = "em", *, alpha: float | None = None, seed: Seed = 0
    ) -> Self:
        """Learn the tables afresh on these edges. A variable that has no column is hidden.

        "mle" and "map" count complete rows. "em", "gradient" and "gibbs" take any. `alpha` is
        added to every count: 0 for "mle", and otherwise 0.5 unless given.
        """
        codes, random = self._schema.encode(table), np.random.default_rng(seed)
        self._net, self.trace_ = parameters.fit(self._net.dag, codes, method, alpha, random)
        return self

    @classmethod
    def learn(
        cls,
        table: TableLike,
        method: str = "bdeu",
        *,
        target: str | None = None,
        max_parents: int = 5,
        alpha: float | None = None,
        seed: Seed = 0,
    ) -> Self:
        """Learn the states, the edges and the tables. Values may be missing.

        "bdeu" and "bic" search for the best score, "pc" tests for independence, and "tan" makes a
        tree-augmented classifier of `target`.
        """
        from spamnb.network.structure import learn_dag  # imports scipy, which queries do not need

        columns, random = columns_of(table), np.random.default_rng(seed)
        states = states_in(columns)
        schema = Schema(dict(sorted(states.items())))  # so the columns' order changes nothing
        root = None if target is None else schema.variables.number(target)
        dag = learn_dag(schema.encode(columns), schema.sizes, method, root, max_parents, random)
        learnt = cls(states, _edges(schema.variables.names, dag))
        return learnt.fit(columns, alpha=alpha, seed=random)

    def _number(self, variable: str) -> int:
        return self._schema.variables.number(variable)

    def _posteriors(
        self, codes: Codes, targets: list[int], samples: int | None, seed: Seed
    ) -> list[Array]:
        cells = codes.shape[1] * sum(self._net.dag.shape(targets))
        limits.check(cells, limits.VALUES, "rows times states", "take the rows in several parts")
        if samples is None:
            return inference.posteriors(self._net, codes, targets)
        random = np.random.default_rng(seed)
        return sampling.weighted_posteriors(self._net, codes, targets, samples, random)


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _edges(names: Sequence[str], dag: Dag) -> list[tuple[str, str]]:
    return [(names[one], names[child]) for child, own in enumerate(dag.parents) for one in own]
