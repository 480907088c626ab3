"""Prints docs/commands.md, from the commands' own help."""

import click

from spamnb.cli.program import spamnb

OPENING = """\
# Commands

This page is generated from `--help`. A SOURCE is described in [sources of mail](sources.md), and
`spamnb-bogofilter` in [delivery](delivery.md). An error exits with 3, or in `filter` with 75.

For completion, put the line for your shell in its start-up file:

```sh
eval "$(_SPAMNB_COMPLETE=bash_source spamnb)"
eval "$(_SPAMNB_COMPLETE=zsh_source spamnb)"
_SPAMNB_COMPLETE=fish_source spamnb | source
```
"""


def contexts(command=spamnb, parent=None):
    context = click.Context(command, parent, command.name, terminal_width=96)
    if not isinstance(command, click.Group):
        yield context
        return
    for name in command.list_commands(context):
        yield from contexts(command.get_command(context, name), context)


def page():
    sections = [
        f"## {each.command_path}\n\n```text\n{each.get_help()}\n```\n" for each in contexts()
    ]
    return "\n".join([OPENING, *sections])


if __name__ == "__main__":
    print(page(), end="")
