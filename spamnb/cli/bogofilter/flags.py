"""The flags of bogofilter 1.2.5 that mail software uses."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from spamnb import __version__
from spamnb.cli import options
from spamnb.cli.bogofilter.job import Job
from spamnb.cli.options import Command


def _flag(*names: str, help: str) -> Callable[[Command], Command]:
    return click.option(*names, is_flag=True, help=help)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="%(prog)s version %(version)s")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@_flag("-p", "--passthrough", help="Write the message out, with an X-Bogosity field.")
@_flag("-e", "--ham-true", "embedded", help="Exit with 0 unless there is an error.")
@_flag("-u", "--update-as-scored", "update", help="Learn the verdict too, unless it is unsure.")
@_flag("-s", "--register-spam", help="Learn as spam.")
@_flag("-n", "--register-ham", help="Learn as ham.")
@_flag("-S", "--unregister-spam", help="Forget, if learnt as spam.")
@_flag("-N", "--unregister-nonspam", "unregister_ham", help="Forget, if learnt as ham.")
@_flag("-M", "--classify-mbox", "mbox", help="Input is an mbox.")
@_flag("-b", "--classify-stdin", "paths_on_stdin", help="Read paths from standard input.")
@_flag("-B", "bulk", help="Read the PATHs.")
@click.option("--classify-files", "first_path", metavar="PATH", help="The same as -B PATH.")
@_flag("-t", "--terse", help="Print S, H or U and the probability.")
@click.option(
    "-T", "--fixed-terse-format", "fixed", count=True, help="As -t; -TT omits the letter."
)
@_flag("-v", "--verbosity", "verbose", help="Print the X-Bogosity field.")
@_flag("-l", "--use-syslog", "logs", help="Write each verdict or training to the system log.")
@click.option("-L", "--syslog-tag", metavar="TAG", help="As -l. The tag is ignored.")
@click.option("-I", "--input-file", metavar="FILE", help="Read this, not standard input.")
@click.option("-O", "--output-file", metavar="FILE", help="With -p, write here.")
@click.option("-o", "cutoffs", default="", metavar="SPAM[,HAM]", help="Both cutoffs.")
@click.option("--spam-cutoff", metavar="P", help="Say spam from this probability up.")
@click.option("--ham-cutoff", metavar="P", help="Say ham from here down; 0 means never unsure.")
@click.option(
    "-d",
    "--bogofilter-dir",
    "--model",
    "model",
    metavar="FOLDER|URL",
    envvar=["SPAMNB_MODEL", "BOGOFILTER_DIR"],
    default=options.default_model,
    help="The model. Default: $SPAMNB_MODEL, $BOGOFILTER_DIR, else that of spamnb.",
)
@options.starter
@click.option("-C", "--no-config-file", is_flag=True, expose_value=False, help="Ignored.")
@click.option(
    "--unicode",
    type=click.Choice(["yes", "true", "1"], case_sensitive=False),
    expose_value=False,
    help="Always on.",
)
def command(
    paths: tuple[str, ...],
    register_spam: bool,
    register_ham: bool,
    unregister_spam: bool,
    unregister_ham: bool,
    bulk: bool,
    first_path: str | None,
    logs: bool,
    syslog_tag: str | None,
    input_file: str | None,
    output_file: str | None,
    cutoffs: str,
    spam_cutoff: str | None,
    ham_cutoff: str | None,
    **as_given: Any,
) -> int:
    """spamnb for programs that expect bogofilter. Exits with 0 spam, 1 ham, 2 unsure, 3 error.

    \b
    Example:
      spamnb-bogofilter -u -e -p < message.eml
      spamnb-bogofilter -Ns < missed-spam.eml
    """
    _at_most_one({"-s": register_spam, "-n": register_ham})
    _at_most_one({"-s": register_spam, "-S": unregister_spam})
    _at_most_one({"-n": register_ham, "-N": unregister_ham})
    _at_most_one({"-S": unregister_spam, "-N": unregister_ham})
    if first_path:
        bulk, paths = True, (first_path, *paths)
    if bulk != bool(paths):
        raise click.UsageError("Name files after -B, or one with -I.")
    spam, _, ham = cutoffs.partition(",")
    job = Job(
        learn="spam" if register_spam else "ham" if register_ham else None,
        unlearn="spam" if unregister_spam else "ham" if unregister_ham else None,
        paths=(input_file,) if input_file else paths,
        names_paths=bulk or as_given["paths_on_stdin"] or Path(input_file or os.devnull).is_dir(),
        spam_cutoff=_cutoff(spam_cutoff or spam),
        ham_cutoff=_cutoff(ham_cutoff or ham),
        logs=logs or syslog_tag is not None,
        **as_given,
    )
    _at_most_one({"-u": job.update, "-s, -n, -S or -N": job.learn or job.unlearn})
    _at_most_one({"-I": input_file, "-B": bulk, "-b": job.paths_on_stdin})
    if job.passthrough:
        if job.mbox or job.names_paths or job.terse or job.fixed:
            raise click.UsageError(
                "-p takes one message, and none of -M, -b, -B, -t or -T. "
                "To mark an mbox, use `formail -s spamnb-bogofilter -e -p`."
            )
        _redirect(input_file, output_file)
    elif output_file:
        raise click.UsageError("-O needs -p.")
    if not job.learn:
        options.check_model(job.model)
    return job.run()


def _at_most_one(flags: dict[str, object]) -> None:
    if len(given := [flag for flag, value in flags.items() if value]) > 1:
        raise click.UsageError(f"{given[0]} cannot be used with {given[1]}.")


def _cutoff(text: str) -> float | None:
    return click.FloatRange(0, 1)(text) if text else None


def _redirect(input_file: str | None, output_file: str | None) -> None:
    if input_file:
        with Path(input_file).open("rb") as file:
            os.dup2(file.fileno(), 0)
    if output_file:
        if Path(output_file).is_file() and os.path.samestat(os.fstat(0), Path(output_file).stat()):
            raise click.UsageError("-O names the input, which writing would destroy.")
        os.dup2(os.open(output_file, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), 1)
