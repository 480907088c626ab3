"""Running a benchmark's sections, and printing each as a Markdown table."""

from pathlib import Path

import click

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def names_of(bench_class):
    return [name for name in vars(bench_class) if not name.startswith("_")]


def print_sections(bench, names):
    for section in (getattr(bench, name) for name in names or names_of(type(bench))):
        click.echo(f"\n### {section.__doc__}\n")
        for number, row in enumerate(section()):
            click.echo("| " + " | ".join(map(str, row)) + " |")
            if not number:
                click.echo("|---" * len(row) + "|")
