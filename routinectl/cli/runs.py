from itertools import islice

import click

from routinectl.cli.common import json_option, ledger_options, print_json, site_and_ledger


@click.command()
@click.argument("name", required=False)
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True, help="How many to list.")
@json_option
@ledger_options
def runs(name: str | None, limit: int, as_json: bool, local: bool, repo: str | None) -> None:
    """List runs, newest first: of every routine, or of NAME."""
    from routinectl.log import one_line
    from routinectl.views.runs import record

    here, local = site_and_ledger(repo, local)
    found = list(islice(here.ledger(local=local).history(name or ""), limit))
    if as_json:
        print_json([record(run) for run in found])
        return
    if not found:
        click.echo("No runs yet." + ("" if local else " For those on this machine, add --local."))
    for run in found:
        click.echo(f"{run.id}  {run.routine}  {run.status}  ${run.usd:.2f}  {one_line(run.reason)}")
