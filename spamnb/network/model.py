"""`BayesianNetwork`: the public interface, in which variables and states have names."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from spamnb.errors import InputError
from spamnb.network import bif, inference, limits, parameters, sampling, svg
from spamnb.network.definition import checked_constraints, checked_dag, checked_tables
from spamnb.network.graph import Array, Dag, Net
from spamnb.network.queries import Queries
from spamnb.network.table import Schema, TableLike, columns_of, states_in
from spamnb.text.files import read_text

Evidence = Mapping[str, object]
Seed = int | np.random.Generator | None

MAX_PARENTS = 5  # by default, when edges are learnt


class BayesianNetwork:
    """Discrete variables, each with a table of its probabilities given its parents.

    A variable's table has an axis for each parent, in the order of `edges`, and then its own.
    A Series or a DataFrame that has labels is read by them.
    Without `tables`, all states are equally likely until `fit` is called.

    >>> net = BayesianNetwork(
    ...     {"rain": ["yes", "no"], "grass": ["wet", "dry"]},
    ...     [("rain", "grass")],
    ...     {"rain": [0.2, 0.8], "grass": [[0.9, 0.1], [0.1, 0.9]]},
    ... )
    >>> round(net.query("rain", {"grass": "wet"})["yes"], 3)
    0.692

    A table of data is {column: values} or a DataFrame, in which None or NaN is a missing value.
    Evidence is {variable: state}. Soft evidence has a likelihood in place of the state: how
    probable the observation would be in each state, to any scale.

    >>> round(net.query("rain", {"grass": {"wet": 0.8, "dry": 0.2}})["yes"], 3)
    0.416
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
            checked = [np.full(shape, 1 / shape[-1]) for shape in dag.table_shapes]
        else:
            checked = checked_tables(self._schema, dag, tables)
        self._queries = Queries(Net(dag, checked))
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

    def to_svg(
        self, evidence: Evidence | None = None, *, samples: int | None = None, seed: Seed = 0
    ) -> str:
        """A picture of the graph, with every variable's posterior as bars."""
        findings = self._schema.findings(evidence)
        marks = dict.fromkeys(findings.states, "observed")
        marks |= dict.fromkeys(findings.likelihoods, "soft evidence")
        found = self.posteriors(self._names, evidence, samples=samples, seed=seed)
        boxes = [svg.Box(name, found[name], marks.get(at, "")) for at, name in enumerate(found)]
        return svg.render(self._net.dag, boxes)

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
            raise InputError(
                "query takes one variable, not a list: for several, use posteriors or joint"
            )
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
        findings = self._schema.findings(evidence)
        if samples is None:
            answers = self._queries.posteriors(findings, numbers)
        else:
            net, row = findings.as_row(self._net)
            random = np.random.default_rng(seed)
            answers = [
                one[0] for one in sampling.weighted_posteriors(net, row, numbers, samples, random)
            ]
        return {
            target: dict(zip(self._schema.states[number].names, answer.tolist(), strict=True))
            for target, number, answer in zip(targets, numbers, answers, strict=True)
        }

    def joint(
        self, targets: Sequence[str], evidence: Evidence | None = None
    ) -> dict[tuple[str, ...], float]:
        """P(targets | evidence), for each combination of their states."""
        numbers = self._distinct_numbers(targets)
        joint = self._queries.joint(self._schema.findings(evidence), numbers)
        combinations = product(*[self._schema.states[number].names for number in numbers])
        return dict(zip(combinations, joint.ravel().tolist(), strict=True))

    def predict_proba(
        self, target: str, table: TableLike, *, samples: int | None = None, seed: Seed = 0
    ) -> Array:
        """(rows, states): P(target | the rest of each row). The target's column is not used."""
        number = self._number(target)
        codes = self._schema.encode(table, without=number)
        cells = codes.shape[1] * self._schema.sizes[number]
        limits.check(cells, limits.VALUES, "rows times states", "take the rows in several parts")
        if samples is None:
            return inference.posteriors(self._net, codes, [number])[0]
        random = np.random.default_rng(seed)
        return sampling.weighted_posteriors(self._net, codes, [number], samples, random)[0]

    def predict(self, target: str, table: TableLike) -> list[str]:
        """The target's most probable state in each row."""
        states = self._schema.states[self._number(target)].names
        return [states[best] for best in self.predict_proba(target, table).argmax(axis=1)]

    def probability(self, evidence: Evidence) -> float:
        """The joint probability of the states of some variables, or of all."""
        findings = self._schema.findings(evidence)
        scaled = inference.log_probabilities(*findings.as_row(self._net))[0]
        return float(np.exp(scaled + findings.log_scale))

    def log_likelihood(self, table: TableLike) -> Array:
        """(rows,): log P(what each row observes)."""
        return inference.log_probabilities(self._net, self._schema.encode(table))

    def most_probable(
        self, evidence: Evidence | None = None, *, targets: Sequence[str] | None = None
    ) -> dict[str, str]:
        """The best joint state of all variables: the most probable explanation.

        With `targets`, the best joint state of those alone, whatever the rest: the marginal MAP.
        """
        findings = self._schema.findings(evidence)
        if targets is None:
            numbers = list(range(len(self._names)))
            best = inference.most_probable(*findings.as_row(self._net))[numbers, 0].tolist()
        else:
            numbers = self._distinct_numbers(targets)
            best = self._queries.marginal_map(findings, numbers)
        return {
            self._names[number]: self._schema.states[number].names[state]
            for number, state in zip(numbers, best, strict=True)
        }

    def complete(self, table: TableLike) -> dict[str, list[str]]:
        """The most probable explanation of each row, as a table with nothing missing."""
        return self._schema.decode(inference.most_probable(self._net, self._schema.encode(table)))

    def next_checks(
        self, targets: Sequence[str], evidence: Evidence | None = None
    ) -> dict[str, float]:
        """Rank the unobserved variables by mutual information with the targets, in bits."""
        findings = self._schema.findings(evidence)
        numbers = [self._number(target) for target in _listed(targets)]
        checks = sorted({*range(len(self._names))} - {*findings.states, *numbers})
        bits = inference.information(*findings.as_row(self._net), numbers, checks)
        return {self._names[checks[at]]: float(bits[at]) for at in np.argsort(-bits, kind="stable")}

    def sample(
        self, rows: int, evidence: Evidence | None = None, *, seed: Seed = None
    ) -> dict[str, list[str]]:
        """A table of independent draws from P(all variables | evidence)."""
        if not isinstance(rows, Integral) or rows < 0:
            raise InputError(f"cannot draw {rows} rows: give a whole number, 0 or more")
        self._schema.check_rows(rows)
        net, row = self._schema.findings(evidence).as_row(self._net)
        drawn = sampling.posterior_draws(net, row.repeat(rows, axis=1), np.random.default_rng(seed))
        return self._schema.decode(drawn[: len(self._names)])

    # Learning

    def fit(
        self, table: TableLike, method: str = "em", *, alpha: float | None = None, seed: Seed = 0
    ) -> Self:
        """Learn the tables afresh on these edges. A variable that has no column is hidden.

        "mle" and "map" count complete rows. "em", "gradient" and "gibbs" take any. `alpha` is
        added to every count: 0 for "mle", and otherwise 0.5 unless given.
        """
        codes, random = self._schema.encode(table), np.random.default_rng(seed)
        net, self.trace_ = parameters.fit(self._net.dag, codes, method, alpha, random)
        self._queries = Queries(net)
        return self

    @classmethod
    def learn(
        cls,
        table: TableLike,
        method: str = "bdeu",
        *,
        target: str | None = None,
        required: Iterable[tuple[str, str]] = (),
        forbidden: Iterable[tuple[str, str]] = (),
        max_parents: int = MAX_PARENTS,
        alpha: float | None = None,
        seed: Seed = 0,
    ) -> Self:
        """Learn the states, the edges and the tables. Values may be missing.

        "bdeu" and "bic" search for the best score, "pc" tests for independence, and "tan" makes a
        tree-augmented classifier of `target`. `required` and `forbidden` are (parent, child) edges;
        an edge that is forbidden may still be learnt the other way round.
        """
        from spamnb.network.structure import learn_dag  # imports scipy, which queries do not need

        columns, random = columns_of(table), np.random.default_rng(seed)
        states = states_in(columns)
        schema = Schema(dict(sorted(states.items())))  # so the columns' order changes nothing
        root = None if target is None else schema.variables.number(target)
        constraints = checked_constraints(schema, required, forbidden, max_parents)
        codes = schema.encode(columns)
        dag = learn_dag(codes, schema.sizes, method, root, max_parents, constraints, random)
        learnt = cls(states, _edges(schema.variables.names, dag))
        return learnt.fit(columns, alpha=alpha, seed=random)

    @property
    def _net(self) -> Net:
        return self._queries.net

    def _number(self, variable: str) -> int:
        return self._schema.variables.number(variable)

    def _distinct_numbers(self, targets: Sequence[str]) -> list[int]:
        numbers = [self._number(target) for target in _listed(targets)]
        if not numbers or len(set(numbers)) < len(numbers):
            raise InputError("name one variable or more, and each only once")
        return numbers


def _listed(names: Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _edges(names: Sequence[str], dag: Dag) -> list[tuple[str, str]]:
    return [(names[one], names[child]) for child, own in enumerate(dag.parents) for one in own]
