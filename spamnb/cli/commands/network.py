"""`spamnb network`: learn, query, sample and draw Bayesian networks."""

import json
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import click
import numpy as np

from spamnb.bayes.spelling import UnusedColumnWarning
from spamnb.cli.csv_files import FILE, about, print_csv
from spamnb.cli.outputs import check_may_overwrite, check_replaceable
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.network import limits, parameters
from spamnb.network.graph import Array
from spamnb.network.model import MAX_PARENTS, BayesianNetwork
from spamnb.network.table import Names, fold
from spamnb.text.delimited import Column, read_delimited
from spamnb.text.printable import printable

Answer = tuple[str, str, float]  # a variable, a state and its probability

network_argument = click.argument("network", type=FILE)
given_option = click.option(
    "--given", "-g", multiple=True, metavar="VARIABLE=STATE", help="What has been observed."
)
soft_option = click.option(
    "--soft",
    multiple=True,
    metavar="VARIABLE=STATE:WEIGHT,...",
    help="An uncertain observation: how likely it would be in each state, to any scale.",
)
samples_option = click.option(
    "--samples", type=int, help="Estimate by likelihood weighting, for a dense network."
)
ignore_option = click.option(
    "--ignore", multiple=True, metavar="COLUMN", help="Leave a column out."
)

_WEIGHT = re.compile(r":\s*([-+]?[\d.]+(?:[eE][-+]?\d+)?)\s*(?:,|$)")


@click.group("network")
def command() -> None:
    """Learn Bayesian networks from tables, and query them.

    \b
    Example:
      spamnb network learn cases.csv --output pump.bif
      spamnb network query pump.bif worn_bearing --given flow=low
    """
    warnings.simplefilter("ignore", UnusedColumnWarning)  # the commands name such columns


@command.command()
@click.argument("data", type=FILE)
@click.option("--output", "-o", type=FILE, help="The BIF file to write, if not standard output.")
@click.option("--replace", is_flag=True, help="Overwrite the network, if there is one.")
@click.option("--edges", type=FILE, help="Keep this network's edges, and learn only its tables.")
@click.option(
    "--method",
    type=click.Choice(["bdeu", "bic", "pc", "tan", *parameters.METHODS]),
    help="For edges: bdeu (default), bic, pc or tan. With --edges: em (default) or the rest.",
)
@click.option("--target", metavar="COLUMN", help="The class, for --method tan.")
@click.option(
    "--require", nargs=2, multiple=True, metavar="PARENT CHILD", help="An edge to include."
)
@click.option(
    "--forbid", nargs=2, multiple=True, metavar="PARENT CHILD", help="An edge to rule out."
)
@ignore_option
@click.option("--max-parents", type=int, help="The most parents a variable may have. Default: 5.")
@click.option("--alpha", type=float, help="Smoothing pseudocount. Default: 0.5.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def learn(
    data: Path,
    output: Path | None,
    replace: bool,
    edges: Path | None,
    method: str | None,
    target: str | None,
    require: Sequence[tuple[str, str]],
    forbid: Sequence[tuple[str, str]],
    ignore: Sequence[str],
    max_parents: int | None,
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
        check_may_overwrite(output, replace)
    if edges and (target or require or forbid or max_parents is not None):
        raise InputError(
            "--target, --require, --forbid and --max-parents are for learning edges, "
            "so they cannot go with --edges"
        )
    net = BayesianNetwork.read(edges) if edges else None
    table = _read_table(data, ignore)
    with about(data):
        if net is None:
            net = BayesianNetwork.learn(
                table,
                method or "bdeu",
                target=target,
                required=require,
                forbidden=forbid,
                max_parents=MAX_PARENTS if max_parents is None else max_parents,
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
@soft_option
@click.option("--joint", is_flag=True, help="Give the probability of each combination of states.")
@click.option("--map", "best", is_flag=True, help="Give only the most probable combination.")
@click.option("--explain", is_flag=True, help="Give the best state of the whole network instead.")
@click.option("--next", "checks", is_flag=True, help="Rank what to check next, in bits.")
@click.option("--rows", type=FILE, help="Answer for each row of a CSV or TSV file, as CSV.")
@ignore_option
@samples_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def query(
    network: Path,
    targets: Sequence[str],
    given: Sequence[str],
    soft: Sequence[str],
    joint: bool,
    best: bool,
    explain: bool,
    checks: bool,
    rows: Path | None,
    ignore: Sequence[str],
    samples: int | None,
    as_json: bool,
) -> None:
    """Give the probabilities of some variables, or of all that are not given.

    States asked for as VARIABLE=STATE are listed first, most probable first.

    \b
    Example:
      spamnb network query pump.bif worn_bearing=yes clogged_filter=yes --given flow=low
      spamnb network query pump.bif worn_bearing clogged_filter --joint --soft flow=normal:1,low:4
    """
    if joint + best + explain + checks + (rows is not None or samples is not None) > 1:
        raise InputError(
            "--joint, --map, --explain and --next cannot be used together, "
            "or with --rows or --samples"
        )
    if rows and (given or soft or as_json or not targets):
        raise InputError(
            "--rows needs a variable to ask about, and takes no --given, --soft or --json"
        )
    if ignore and not rows:
        raise InputError("--ignore names a column of --rows")
    if (checks or joint or best) and not targets:
        option = "--next" if checks else "--joint" if joint else "--map"
        raise InputError(f"{option} needs the variables to diagnose: name them after the network")
    net = BayesianNetwork.read(network)
    evidence = _evidence(net, given, soft)
    asked = [_parse(net, target) for target in targets]
    if best and any(states != net.states[name] for name, states in asked):
        raise InputError("--map chooses the states: name the variables alone")
    unobserved = (name for name in net.states if not isinstance(evidence.get(name), str))
    asked = asked or list(map(net.resolve, unobserved))
    names = list(dict.fromkeys(name for name, _ in asked))

    if rows:
        _query_rows(net, asked, rows, ignore, samples)
    elif joint:
        _query_joint(net, asked, evidence, as_json)
    elif best or explain:
        chosen = net.most_probable(evidence, targets=names if best else None)
        lines = [printable(f"{name}={chosen[name]}") for name in names]
        _show({name: chosen[name] for name in names}, lines, as_json)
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
@soft_option
@click.option("--seed", type=click.IntRange(0), help="Draw the same rows every time.")
def sample(
    network: Path, rows: int, given: Sequence[str], soft: Sequence[str], seed: int | None
) -> None:
    """Draw random rows from a network, as CSV.

    \b
    Example:
      spamnb network sample pump.bif --rows 5000 > cases.csv
    """
    net = BayesianNetwork.read(network)
    table = net.sample(rows, _evidence(net, given, soft), seed=seed)
    print_csv(list(table), table.values())


@command.command()
@network_argument
@click.option("--svg", is_flag=True, help="Draw it as SVG, with each variable's posterior.")
@given_option
@soft_option
@samples_option
def draw(
    network: Path, svg: bool, given: Sequence[str], soft: Sequence[str], samples: int | None
) -> None:
    """Print a picture of a network, or its graph in Graphviz's DOT language.

    \b
    Example:
      spamnb network draw pump.bif --svg --given flow=low > pump.svg
      spamnb network draw pump.bif | dot -Tpdf > pump.pdf
    """
    if not svg and (given or soft or samples is not None):
        raise InputError("DOT shows no probabilities: add --svg")
    net = BayesianNetwork.read(network)
    text = net.to_svg(_evidence(net, given, soft), samples=samples) if svg else net.to_dot()
    click.echo("\n".join(map(printable, text.splitlines())))


def _split(net: BayesianNetwork, text: str) -> tuple[str, str | None]:
    """VARIABLE, or VARIABLE=MORE. Either part may hold a `=` of its own."""
    variables = Names(net.states, "variable")
    cuts = [len(text), *(at for at, character in enumerate(text) if character == "=")]
    cut = next((at for at in cuts if variables.find(text[:at]) is not None), min(cuts))
    return text[:cut], text[cut + 1 :] if cut < len(text) else None


def _parse(net: BayesianNetwork, text: str) -> tuple[str, list[str]]:
    """VARIABLE or VARIABLE=STATE."""
    return net.resolve(*_split(net, text))


def _parse_soft(net: BayesianNetwork, text: str) -> tuple[str, dict[str, float]]:
    """VARIABLE=STATE:WEIGHT,STATE:WEIGHT"""
    variable, pairs = _split(net, text)
    name, states = net.resolve(variable)
    *parts, rest = _WEIGHT.split(pairs or "")
    with suppress(ValueError):
        weights = dict(zip(parts[::2], map(float, parts[1::2]), strict=True))
        if weights and not rest and 2 * len(weights) == len(parts):
            return name, weights
    example = ",".join(f"{state}:1" for state in states)
    raise InputError(f"--soft {text} needs a weight for each state, as in {name}={example:.200}")


def _evidence(net: BayesianNetwork, given: Sequence[str], soft: Sequence[str]) -> dict[str, object]:
    evidence: dict[str, object] = {}
    for text in given:
        name, states = _parse(net, text)
        if len(states) > 1:
            raise InputError(f"--given {text} needs a state, as in {name}={states[0]}")
        if evidence.setdefault(name, states[0]) != states[0]:
            raise InputError(f"{name} is given twice, in different states")
    for text in soft:
        name, weights = _parse_soft(net, text)
        if name in evidence:
            raise InputError(f"{name} is given twice: give it one --given or one --soft")
        evidence[name] = weights
    return evidence


def _ranked(groups: list[list[Answer]]) -> Iterator[Answer]:
    """First the states asked for singly, then each whole variable; each by probability."""
    lone = [group[0] for group in groups if len(group) == 1]
    for group in [lone, *(group for group in groups if len(group) > 1)]:
        yield from sorted(group, key=lambda answer: -answer[2])


def _query_joint(
    net: BayesianNetwork,
    asked: list[tuple[str, list[str]]],
    evidence: dict[str, object],
    as_json: bool,
) -> None:
    """The combinations of the states that were asked for, most probable first."""
    wanted: dict[str, set[str]] = {}
    for name, states in asked:
        wanted.setdefault(name, set()).update(states)
    found = [
        (dict(zip(wanted, states, strict=True)), p)
        for states, p in sorted(
            net.joint(list(wanted), evidence).items(), key=lambda pair: -pair[1]
        )
        if all(map(set.__contains__, wanted.values(), states))
    ]
    lines = [
        f"{p:.3f}  {printable('  '.join(map('='.join, states.items())))}" for states, p in found
    ]
    _show({"joint": [{"states": states, "probability": p} for states, p in found]}, lines, as_json)


def _query_rows(
    net: BayesianNetwork,
    asked: list[tuple[str, list[str]]],
    path: Path,
    ignore: Sequence[str],
    samples: int | None,
) -> None:
    table = _read_table(path, ignore)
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
