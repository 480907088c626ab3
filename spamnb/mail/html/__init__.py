"""Reading an HTML part as a mail reader displays it.

A standard parser does not take linear time on hostile input: Lexbor took 1.7 s and 800 MB for
20 KB of unclosed <b> tags.
"""
