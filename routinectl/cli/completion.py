"""What the shell offers for an argument. It must be quick and quiet, so it never asks GitHub."""

import click

from routinectl.cli.common import find_root


def routine_names(_ctx: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from routinectl.config.load import load

    draft = load(find_root()).draft
    # The shell would act on the spaces or quotes of a name that is not valid.
    names = (name for name in (draft.routines if draft else ()) if name.replace("-", "").isalnum())
    return [name for name in names if name.startswith(typed)]
