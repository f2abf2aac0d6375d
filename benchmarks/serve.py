"""The fire endpoint and the panel, on a small ledger and a large one. Times include the stand-in's work."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from benchmarks.ledger import CONFIG, fill
from benchmarks.measure import Figure, clone, deploy, medians, stand_in, timed
from tests.web.serving import Server, token_for, until

STORM, CAP = 200, 30
STORMY = f"""\
      stormy:
        prompt: Read the payload.
        agent: {{engine: command, run: "true"}}
        triggers: [{{api: true}}]
        caps: {{runs_per_hour: {CAP}}}
"""


def measure():
    with stand_in() as (github, folder), ExitStack() as running:
        fires, pages = [], []
        for name, runs in (("large", 100_000), ("small", 100)):
            repo, user = clone(github, folder, name)
            deploy(repo, user, CONFIG + STORMY)
            fill(repo, ["job"], runs)
            server = Server(user)
            running.callback(server.kill)
            until(lambda server=server: "Tick:" in server.log)
            fires.append(partial(_seconds, server.fire, token_for(user)))
            pages.append(partial(_seconds, server.session().get, server.url))

        yield Figure("A fire over HTTP after 100,000 runs, against 100", *medians(*fires), 1.2)
        yield Figure("The panel's first page after 100,000 runs, against 100", *medians(*pages))

        token, pushes, codes = token_for(user, "stormy"), repo.pushes, Counter()
        with ThreadPoolExecutor(STORM) as pool:
            seconds = timed(
                lambda: codes.update(
                    pool.map(lambda _: server.fire(token, "stormy").status_code, range(STORM))
                )
            )
        assert codes == {200: CAP, 429: STORM - CAP}, codes
        yield Figure(f"{STORM} fires at once against a cap of {CAP}", seconds)
        yield Figure("Their pushes", repo.pushes - pushes, unit="")


def _seconds(call, *arguments):
    return timed(lambda: call(*arguments).raise_for_status())
