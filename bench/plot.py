"""Draw the README's plot: python bench/plot.py STREAMS/spamassassin/index docs/roc.png"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from spamnb import SpamFilter
from spamnb.evaluation.bogofilter import Bogofilter
from spamnb.evaluation.protocols import ProtocolOptions, run_protocol
from spamnb.evaluation.report import save_roc_plot
from spamnb.mail.sources.labelled import read_index

if __name__ == "__main__":
    index, picture = sys.argv[1:]
    with SpamFilter(starter=False) as spam_filter, TemporaryDirectory() as folder:
        contestants = {"spamnb": spam_filter, "bogofilter": Bogofilter(Path(folder))}
        save_roc_plot(
            Path(picture), run_protocol(contestants, read_index(index), ProtocolOptions())
        )
