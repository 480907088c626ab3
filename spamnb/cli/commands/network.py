"""`spamnb network`: learn, query, sample and draw Bayesian networks."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click
import numpy as np

from spamnb.cli.csv_files import FILE, about, print_csv
from spamnb.cli.outputs import check_replaceable
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.network import limits, parameters
from spamnb.network.graph import Array
from spamnb.network.model import BayesianNetwork
from spamnb.network.table import Names, fold
from spamnb.text.delimited import Column, read_delimited
from spamnb.text.printable import printable

Answer = tuple[str, str, float]  # a variable, a state and its probability

network_argument = click.argument("network", type=FILE)
given_option = click.option(
    "--given", "-g", multiple=True, metavar="VARIABLE=STATE", help="What has been observed."
)


@click.group("network")
def command() -> None:
    """Learn Bayesian networks from tables, and query them.

    \b
    Example:
      spamnb network learn cases.csv --output pump.bif
      spamnb network query pump.bif worn_bearing --given flow=low
    """


@command.command()
@click.argument("data", type=FILE)
@click.option("--output", "-o", type=FILE, help="The BIF file to write, if not standard output.")
@click.option("--edges", type=FILE, help="Keep this network's edges, and learn only its tables.")
@click.option(
    "--method",
    type=click.Choice(["bdeu", "bic", "pc", "tan", *parameters.METHODS]),
    help="For edges: bdeu (default), bic, pc or tan. With --edges: em (default) or the rest.",
)
@click.option("--target", metavar="COLUMN", help="The class, for --method tan.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out.")
@click.option("--max-parents", type=int, default=5, show_default=True)
@click.option("--alpha", type=float, help="Smoothing pseudocount. Default: 0.5.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def learn(
    data: Path,
    output: Path | None,
    edges: Path | None,
    method: str | None,
    target: str | None,
    ignore: Sequence[str],
    max_parents: int,
    alpha: float | None,
    seed: int,
) -> None:
    """Learn a network from a CSV or TSV file, in which cells may be empty.

    \b
    Example:
      spamnb network learn cases.csv --ignore date --output pump.bif
    """
    if output and output.exists() and output.samefile(data):
        raise InputError(f"{output} is the data: give --output another name")
    if output:
        check_replaceable(output, "a network", _is_network)
    if edges and target:
        raise InputError("--target is for learning edges, so it cannot go with --edges")
    net = BayesianNetwork.read(edges) if edges else None
    table = _read_table(data, ignore)
    with about(data):
        if net is None:
            net = BayesianNetwork.learn(
                table,
                method or "bdeu",
                target=target,
                max_parents=max_parents,
                alpha=alpha,
                seed=seed,
            )
            for name, states in net.states.items():
                if len(set(map(fold, states))) < len(states):
                    warn(f"{data}: letter case tells states of {name} apart: {', '.join(states)}")
        else:
            net.fit(table, method or "em", alpha=alpha, seed=seed)
            _warn_of_unknown(f"{data}: not variables, so not used", table, net.states)
            _warn_of_unknown(f"{data}: no column, so learnt as hidden", net.states, table)
    if output is None:
        click.echo(net.to_bif().encode(), nl=False)
    else:
        net.write(output)
        click.echo(f"{printable(str(output))}: {len(net.states)} variables, {len(net.edges)} edges")


@command.command()
@network_argument
@click.argument("targets", nargs=-1, metavar="[VARIABLE[=STATE]]...")
@given_option
@click.option("--next", "checks", is_flag=True, help="Rank what to check next, in bits.")
@click.option("--explain", is_flag=True, help="Give the most probable explanation instead.")
@click.option("--rows", type=FILE, help="Answer for each row of a CSV or TSV file, as CSV.")
@click.option("--samples", type=int, help="Estimate by likelihood weighting, for a dense network.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def query(
    network: Path,
    targets: Sequence[str],
    given: Sequence[str],
    checks: bool,
    explain: bool,
    rows: Path | None,
    samples: int | None,
    as_json: bool,
) -> None:
    """Give the probabilities of some variables, or of all that are not given.

    States asked for as VARIABLE=STATE are listed first, most probable first.

    \b
    Example:
      spamnb network query pump.bif worn_bearing=yes clogged_filter=yes --given flow=low
    """
    if checks + explain + (rows is not None or samples is not None) > 1:
        raise InputError(
            "--next and --explain cannot be used together, or with --rows or --samples"
        )
    if rows and (given or as_json or not targets):
        raise InputError("--rows needs a variable to ask about, and takes no --given or --json")
    if checks and not targets:
        raise InputError("--next needs the variables to diagnose: name them after the network")
    net = BayesianNetwork.read(network)
    evidence = _evidence(net, given)
    asked = [_parse(net, target) for target in targets]
    asked = asked or [net.resolve(name) for name in net.states if name not in evidence]
    names = list(dict.fromkeys(name for name, _ in asked))

    if rows:
        _query_rows(net, asked, rows, samples)
    elif explain:
        best = net.most_probable(evidence)
        lines = [printable(f"{name}={best[name]}") for name in names]
        _show({name: best[name] for name in names}, lines, as_json)
    elif checks:
        bits = net.next_checks(names, evidence)
        _show(bits, [f"{gain:.3f}  {printable(name)}" for name, gain in bits.items()], as_json)
    else:
        found = net.posteriors(names, evidence, samples=samples)
        groups = [[(name, state, found[name][state]) for state in states] for name, states in asked]
        lines = [f"{p:.3f}  {printable(f'{name}={state}')}" for name, state, p in _ranked(groups)]
        _show(found, lines, as_json)


@command.command()
@network_argument
@click.option("--rows", "-n", type=int, default=1000, show_default=True)
@given_option
@click.option("--seed", type=click.IntRange(0), help="Draw the same rows every time.")
def sample(network: Path, rows: int, given: Sequence[str], seed: int | None) -> None:
    """Draw random rows from a network, as CSV.

    \b
    Example:
      spamnb network sample pump.bif --rows 5000 > cases.csv
    """
    net = BayesianNetwork.read(network)
    table = net.sample(rows, _evidence(net, given), seed=seed)
    print_csv(list(table), table.values())


@command.command()
@network_argument
def draw(network: Path) -> None:
    """Print a network's graph in Graphviz's DOT language.

    \b
    Example:
      spamnb network draw pump.bif | dot -Tsvg > pump.svg
    """
    for line in BayesianNetwork.read(network).to_dot().splitlines():
        click.echo(printable(line))


def _parse(net: BayesianNetwork, text: str) -> tuple[str, list[str]]:
    """VARIABLE or VARIABLE=STATE. Either name may hold a `=` of its own."""
    variables = Names(net.states, "variable")
    cuts = [len(text), *(at for at, character in enumerate(text) if character == "=")]
    cut = next((at for at in cuts if variables.find(text[:at]) is not None), min(cuts))
    return net.resolve(text[:cut], text[cut + 1 :] if cut < len(text) else None)


def _evidence(net: BayesianNetwork, given: Sequence[str]) -> dict[str, str]:
    evidence: dict[str, str] = {}
    for text in given:
        name, states = _parse(net, text)
        if len(states) > 1:
            raise InputError(f"--given {text} needs a state, as in {name}={states[0]}")
        if evidence.setdefault(name, states[0]) != states[0]:
            raise InputError(f"{name} is given twice, in different states")
    return evidence


def _ranked(groups: list[list[Answer]]) -> Iterator[Answer]:
    """First the states asked for singly, then each whole variable; each by probability."""
    lone = [group[0] for group in groups if len(group) == 1]
    for group in [lone, *(group for group in groups if len(group) > 1)]:
        yield from sorted(group, key=lambda answer: -answer[2])


def _query_rows(
    net: BayesianNetwork, asked: list[tuple[str, list[str]]], path: Path, samples: int | None
) -> None:
    table = _read_table(path)
    cells = len(next(iter(table.values()))) * sum(len(states) for _, states in asked)
    answers: dict[str, Array] = {}
    with about(path):
        limits.check(cells, limits.VALUES, "rows times states", "take the rows in several parts")
        for name, states in asked:
            found = net.predict_proba(name, table, samples=samples)
            by_state = dict(zip(net.states[name], found.T, strict=True))
            answers |= {f"{name}={state}": by_state[state].copy() for state in states}
    _warn_of_unknown(f"{path}: not variables, so not used", table, net.states)
    print_csv([*table, *answers], table.values(), np.column_stack([*answers.values()]), "%.6g")


def _is_network(path: Path) -> bool:
    try:
        BayesianNetwork.read(path)
    except InputError:
        return False
    return True


def _read_table(path: Path, ignore: Sequence[str] = ()) -> dict[str, Column]:
    table = read_delimited(path, max_cells=limits.VALUES + limits.VARIABLES)  # and a header
    ignored = set(map(Names(table.names, f"column of {path}").number, ignore))
    columns = enumerate(zip(table.names, table.columns, strict=True))
    return {name: column for place, (name, column) in columns if place not in ignored}


def _warn_of_unknown(problem: str, names: Iterable[str], known: Iterable[str]) -> None:
    find = Names(known, "name").find
    if unknown := [name for name in names if find(name) is None]:
        warn(f"{problem}: {', '.join(unknown)}")


def _show(answer: object, lines: list[str], as_json: bool) -> None:
    click.echo(json.dumps(answer) if as_json else "\n".join(lines))
