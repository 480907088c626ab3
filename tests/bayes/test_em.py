import numpy as np
import pytest

from spamnb import InputError
from spamnb.bayes.em import EM


def linkage(**options):
    """Dempster, Laird and Rubin's first example: 197 animals in classes of 125, 18, 20 and 34."""

    def expect(theta):
        objective = 125 * np.log(2 + theta) + 38 * np.log(1 - theta) + 34 * np.log(theta)
        return 125 * theta / (2 + theta), objective

    return EM(expect, lambda hidden: (hidden + 34) / (hidden + 72), **options)


def test_it_climbs_to_the_root_of_the_likelihood_equation():
    fit = linkage(tolerance=1e-12).run(0.5)
    assert fit.converged
    assert fit.parameters == pytest.approx(max(np.roots([197, -15, -68])))
    assert np.all(np.diff(fit.trace) > -1e-12)


def test_the_cap_ends_a_run_and_the_objective_is_that_of_the_parameters_returned():
    em = linkage(max_iterations=1)
    fit = em.run(0.5)
    assert (fit.parameters, fit.converged) == (pytest.approx(59 / 97), False)
    assert fit.trace == (em.expect(0.5)[1], em.expect(59 / 97)[1])


def test_restarts_keep_the_best_run_and_repeat_for_a_seed():
    stuck = EM(lambda x: (x, -abs(x - 0.5)), lambda x: x)
    starts = np.random.default_rng(7).random(20)
    fit = stuck.best_of(20, lambda random: random.random(), seed=7)
    assert fit.parameters == starts[np.abs(starts - 0.5).argmin()]


def test_no_start_at_all_is_refused():
    with pytest.raises(InputError, match="at least one start"):
        linkage().best_of(0, lambda random: random.random())
