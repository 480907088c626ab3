"""Diagnosis beside pyAgrum and pgmpy, on the networks that pgmpy carries. Prints Markdown.

Every answer is compared with the peers' before it is timed. Times are CPU time on one thread,
with that of child processes. Name sections to run only those. pyAgrum's picture needs Graphviz.
"""

import gzip
import logging
import resource
import time
import warnings
from functools import partial
from importlib.resources import files

import click
import numpy as np
import pyagrum as gum
from network_peers import cases, to_pyagrum
from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader
from pyagrum.lib.bn2graph import BNinference2dot
from sections import names_of, print_sections
from threadpoolctl import threadpool_limits

from spamnb import BayesianNetwork

NETWORKS = ["asia", "child", "insurance", "alarm", "hailfinder", "hepar2", "win95pts", "andes"]
CASES = 40
PGMPY_CASES = 4  # it is slow, and never the faster peer


def load(name):
    path = files("pgmpy") / "utils" / "example_models" / f"{name}.bif.gz"
    return BayesianNetwork.from_bif(gzip.decompress(path.read_bytes()).decode())


def cpu_time(work, repeats=3):
    """The shortest time in seconds, and the result."""

    def now():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    times = []
    for _ in range(repeats):
        start, result = now(), work()
        times.append(now() - start)
    return min(times), result


def cells(ours, *peers):
    return *(f"{1000 * one:,.2f}" for one in (ours, *peers)), f"{min(peers) / ours:.1f}x"


class Diagnosis:
    """Three causes are asked about. A case observes a quarter of the rest, two of them softly."""

    def __init__(self, net):
        self.net, self.states, random = net, net.states, np.random.default_rng(0)
        self.causes = sorted(self.states, key=lambda name: len(net.parents[name]))[:3]
        others, self.cases = [name for name in self.states if name not in self.causes], []
        for row in cases(net, CASES, seed=0).to_dict("records"):
            seen = random.permutation(others).tolist()[: max(3, len(others) // 4)]
            soft = {n: random.uniform(0.1, 0.9, len(self.states[n])).tolist() for n in seen[:2]}
            self.cases.append(({name: row[name] for name in seen[2:]}, soft))
        self.agrum = to_pyagrum(net)
        self.pgmpy = BIFReader(string=net.to_bif()).get_model()

    def race(self, targets, best):
        """The time for a case in each library, and the largest difference in their answers."""
        lazy = gum.LazyPropagation(self.agrum)
        lazy.addJointTarget({*targets}) if len(targets) > 1 else lazy.addTarget(targets[0])
        times, answers = [], []
        for ask, count, repeats in [
            (self.ours, CASES, 5),
            (partial(self.by_pyagrum, lazy), CASES, 3),
            (self.by_pgmpy, PGMPY_CASES, 1),
        ]:
            work = [partial(ask, targets, best, *case) for case in self.cases[:count]]
            seconds, found = cpu_time(lambda work=work: [one() for one in work], repeats)
            times.append(seconds / count)
            answers.append(
                [self.as_numbers(targets, *pair) for pair in zip(found, self.cases, strict=False)]
            )
        ours, *peers = answers
        gap = max(np.abs(a - b).max() for peer in peers for a, b in zip(ours, peer, strict=False))
        if gap > 1e-6:
            raise click.ClickException(f"the answers about {targets} differ by {gap}")
        return *cells(*times), f"{gap:.0e}"

    def ours(self, targets, best, hard, soft):
        if best:
            return self.net.most_probable(hard | soft, targets=targets)
        if len(targets) == 1:
            return self.net.query(targets[0], hard | soft)
        return self.net.joint(targets, hard | soft)

    def by_pyagrum(self, lazy, targets, best, hard, soft):
        lazy.setEvidence(hard | soft)
        joint = lazy.jointPosterior({*targets}) if len(targets) > 1 else lazy.posterior(targets[0])
        if best:  # it has no marginal MAP but this
            return {name: self.states[name][at] for name, at in joint.argmax()[0][0].items()}
        return joint.toarray().transpose([joint.names[::-1].index(name) for name in targets])

    def by_pgmpy(self, targets, best, hard, soft):
        virtual = [
            TabularCPD(name, len(own), np.c_[own], state_names={name: self.states[name]})
            for name, own in soft.items()
        ]
        engine = VariableElimination(self.pgmpy)  # virtual evidence changes it for good
        joint = engine.query(targets, dict(hard), virtual, show_progress=False)
        if best:  # `map_query` gives the same, but can take a thousand times as long
            return dict(joint.assignment([joint.values.argmax()])[0])
        return joint.values.transpose([joint.variables.index(name) for name in targets])

    def as_numbers(self, targets, answer, case):
        """Probabilities. Of a best combination it is its own, since two may tie."""
        if not isinstance(answer, dict):
            return answer.ravel()
        if answer.keys() == {*targets}:
            joint = self.net.joint(targets, case[0] | case[1])
            return np.array([joint[tuple(map(answer.get, targets))]])
        return np.array(list(answer.values()))


class Bench:
    def queries(self):
        """Milliseconds a case"""
        yield "Network", "Query", "spamnb", "pyAgrum", "pgmpy", "Ratio", "Difference"
        for name in NETWORKS:
            job = Diagnosis(load(name))
            label = f"{name}, {len(job.states)} variables"
            yield label, "One posterior", *job.race(job.causes[:1], best=False)
            yield "", "Joint of three", *job.race(job.causes, best=False)
            yield "", "Marginal MAP of three", *job.race(job.causes, best=True)

    def pictures(self):
        """Milliseconds for an SVG with posteriors"""
        yield "Network", "spamnb", "pyAgrum", "Ratio"
        for name in "asia", "alarm":
            job = Diagnosis(load(name))
            seen = job.cases[0][0] | job.cases[0][1]
            ours = cpu_time(partial(job.net.to_svg, seen))[0]
            theirs = cpu_time(partial(picture_by_pyagrum, job.agrum, seen), 2)[0]
            yield name, *cells(ours, theirs)

    def constraints(self):
        """10,000 rows, five edges required and five forbidden: edges missing or extra"""
        yield "Network", "spamnb", "pyAgrum MIIC", "pyAgrum hill climbing", "pgmpy hill climbing"
        for name in "child", "insurance", "alarm":
            net = load(name)
            edges = [net.edges[at] for at in np.random.default_rng(0).permutation(len(net.edges))]
            known = cases(net, 10_000, seed=0), edges[:5], [edge[::-1] for edge in edges[5:10]]
            row = []
            for learn in (
                learn_ours,
                partial(learn_pyagrum, "useMIIC"),
                partial(learn_pyagrum, "useGreedyHillClimbing"),
                learn_pgmpy,
            ):
                seconds, found = cpu_time(partial(learn, *known), 1 if learn is learn_pgmpy else 2)
                is_kept = {*known[1]} <= {*found} and {*known[2]}.isdisjoint(found)
                wrong = {*map(frozenset, found)} ^ {*map(frozenset, edges)}
                row.append(f"{len(wrong)} in {seconds:.2f} s" + ("" if is_kept else ", not kept"))
            yield name, *row


def picture_by_pyagrum(net, evidence):
    """The first step of its SVG: Graphviz's output, before the bars are set into it."""
    return BNinference2dot(net, evs=evidence).create_svg()


def learn_ours(table, required, forbidden):
    return BayesianNetwork.learn(table, required=required, forbidden=forbidden).edges


def learn_pyagrum(method, table, required, forbidden):
    learner = gum.BNLearner(table)
    getattr(learner, method)()
    for edge in required:
        learner.addMandatoryArc(*edge)
    for edge in forbidden:
        learner.addForbiddenArc(*edge)
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


def learn_pgmpy(table, required, forbidden):
    known = ExpertKnowledge(required_edges=required, forbidden_edges=forbidden)
    search = HillClimbSearch(
        scoring_method="bic-d", expert_knowledge=known, return_type="dag", show_progress=False
    )
    return list(search.fit(table).causal_graph_.edges())


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
def main(sections):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    gum.setNumberOfThreads(1)
    threadpool_limits(1)
    print_sections(Bench(), sections)


if __name__ == "__main__":
    main()
