"""`python -m tests.simulation 10000` runs that many seeds, on every core."""

import sys
from collections import Counter
from multiprocessing import Pool

from tests.simulation.promises import broken_promises
from tests.simulation.world import World


def judge(seed):
    world = World(seed).run()
    return seed, broken_promises(world), Counter(run.status for run in world.branch.runs.values())


if __name__ == "__main__":
    seeds, failed, statuses = int(sys.argv[1]), 0, Counter()
    with Pool() as pool:
        for seed, broken, counted in pool.imap_unordered(judge, range(seeds), chunksize=5):
            statuses += counted
            failed += bool(broken)
            for promise in broken[:3]:
                print(f"seed {seed}: {promise}", flush=True)
    print(f"{seeds} seeds, {failed} with a broken promise. Runs: {dict(statuses.most_common())}")
    sys.exit(bool(failed))
