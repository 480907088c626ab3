"""Fuzz the BIF reader with atheris. Takes libFuzzer's flags:

    python tests/fuzz/bif.py -max_total_time=600

Any text is either refused with an InputError, or read as a network that can be asked a question,
written, and read back the same.
"""

import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

SEEDS = [
    "variable a { type discrete [ 2 ] { x, y }; } probability ( a ) { table 0.5, 0.5; }",
    'network "n" { property p; } // c\n variable "a\\"b" { type discrete[2] { "x y" "z" }; }\n'
    "variable c { property q = (1, 2); type discrete [1] { only }; } /* d */\n"
    'probability ( "a\\"b" c ) { (only) 1e-1 .9; } probability ( c ) { default 1; }',
    (Path(__file__).parents[2] / "corpora/networks/pump.bif").read_text(),
]


def check(data):
    from spamnb import BayesianNetwork, InputError, LimitError

    try:
        net = BayesianNetwork.from_bif(data.decode(errors="replace"))
    except InputError:
        return
    with suppress(LimitError):
        again = BayesianNetwork.from_bif(net.to_bif().encode().decode())
        assert (again.states, again.edges) == (net.states, net.edges)
        assert again.to_bif() == net.to_bif()
        assert abs(sum(net.query(next(reversed(net.states))).values()) - 1) < 1e-9


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["spamnb"]):
        import spamnb.network.model  # noqa: F401

    with TemporaryDirectory() as folder:
        for number, seed in enumerate(SEEDS):
            Path(folder, str(number)).write_text(seed)
        atheris.Setup([*sys.argv, folder], check)
        atheris.Fuzz()
