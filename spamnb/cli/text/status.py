"""spamnb text status"""

import json
from dataclasses import asdict

import click

from spamnb.cli.options import as_json
from spamnb.cli.terminal import megabytes
from spamnb.cli.text import options
from spamnb.engine.text_classifier import TextClassifier
from spamnb.text.printable import printable


@click.command("status")
@as_json
@options.model
def command(as_json: bool, model: str) -> None:
    """Show the model's classes, and how many texts each has.

    \b
    Example:
      spamnb text status --model tickets
    """
    with TextClassifier(model) as classifier:
        classifier.storage.must_exist()
        status = classifier.status()
    if as_json:
        click.echo(json.dumps(asdict(status)))
        return
    lines = [
        f"Model:  {status.model}",
        f"Learnt: {status.texts} texts in {len(status.classes)} classes; {status.pruned} pruned",
        *([f"Fields: {', '.join(status.fields)}"] if status.fields else []),
        f"Size:   {megabytes(status.size)}; prunes itself at {megabytes(status.max_size)}",
    ]
    for label, count in sorted(status.classes.items(), key=lambda each: (-each[1], str(each[0]))):
        lines.append(f"{count:8}  {label}")
    click.echo("\n".join(map(printable, lines)))
