"""spamnb cluster"""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from spamnb.cli import options
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.inputs import Inputs
from spamnb.cli.terminal import progress
from spamnb.filter.workers import all_cores
from spamnb.text.printable import printable

if TYPE_CHECKING:
    from spamnb.filter.campaigns import Clustering


@click.command("cluster")
@click.argument("sources", type=options.PLACE, nargs=-1, required=True, metavar="SOURCE...")
@options.as_json
def command(sources: tuple[str, ...], as_json: bool) -> int:
    """Group junk mail into campaigns.

    Each has its size, a subject and its distinctive words; --json adds where its messages came
    from. The number of campaigns is found for you. No model is read or changed.

    \b
    Example:
      spamnb cluster Mail/Junk
    """
    from spamnb.filter.campaigns import find_campaigns

    inputs, origins = Inputs(), []

    def messages() -> Iterator[bytes]:
        for message in progress(inputs.mail(sources), "Reading"):
            origins.append(message.origin)
            yield message.raw

    clustering = find_campaigns(messages(), all_cores())
    if not origins:
        return ERROR
    click.echo(_json(clustering, origins) if as_json else "\n".join(_lines(clustering, origins)))
    return inputs.status


def _lines(clustering: "Clustering", origins: list[str]) -> Iterator[str]:
    for campaign in clustering.campaigns:
        yield f"{len(campaign.members):6}  {printable(campaign.subject) or '(no subject)'}"
        yield f"{'':6}  words: {printable(', '.join(campaign.words))}"
    yield (
        f"messages: {len(origins)}, campaigns: {len(clustering.campaigns)}, "
        f"left over: {len(clustering.leftovers)}"
    )


def _json(clustering: "Clustering", origins: list[str]) -> str:
    campaigns = [
        {
            "size": len(campaign.members),
            "subject": campaign.subject,
            "words": campaign.words,
            "sources": [origins[place] for place in campaign.members],
        }
        for campaign in clustering.campaigns
    ]
    leftovers = [origins[place] for place in clustering.leftovers]
    return json.dumps({"messages": len(origins), "campaigns": campaigns, "leftovers": leftovers})
