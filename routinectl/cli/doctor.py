import click

from routinectl.cli.common import ledger_options, site_and_ledger


@click.command()
@click.option("--repair", is_flag=True, help="Restore a corrupt ledger from its branch's history.")
@ledger_options
def doctor(repair: bool, local: bool, repo: str | None) -> None:
    """Check that the ledger can be read."""
    here, local = site_and_ledger(repo, local)
    ledger = here.ledger(local=local)
    if repair and (commit := ledger.repair()):
        click.echo(f"The ledger was restored from {commit[:12]}.")
    pause = ledger.read().pause
    click.echo("The ledger is sound." + (f" Every routine is paused: {pause.reason}." if pause else ""))
