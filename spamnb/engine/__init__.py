"""A stored online classifier over any features and classes. It knows nothing of mail.

The counts are a weighted sum of the learnt messages. To *weigh* a message is to score it without
its own counts, and to set its weight by how wrong that score is; `bayes/weighted.py` has the
formula. To *replay* a message is to weigh it again later. Start with `training`, and then
`reweighting`.
"""
