"""The spam filter: the engine, with the features and the safeguards that mail needs.

`reading` turns a message into features, and `blend` turns those into log-odds. `findings` gathers
the other evidence, such as the sender's record, and `judging` combines it all into a verdict.
`training` decides which labels are stored. `SpamFilter` is the public interface.
"""

from spamnb.filter.judging import Verdict
from spamnb.filter.labels import Label
from spamnb.filter.spam_filter import SpamFilter
from spamnb.store.index import Origin

__all__ = ["Label", "Origin", "SpamFilter", "Verdict"]
