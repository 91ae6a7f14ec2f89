"""Runs a range of seeds, goes on past failures, and tells what happened how often."""

import argparse
import gc
import hashlib
import json
import os
import sys
import time
import traceback
from collections import Counter, defaultdict
from contextlib import nullcontext, suppress

_PROGRESS_SEEDS = 1000
_SEEDS_NAMED = 8


def seeds_in(text):
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


class Report:
    def __init__(self, seeds):
        self.first = self.next = seeds.start
        self.counts, self.worlds, self.failures = Counter(), Counter(), defaultdict(list)
        self._began = time.process_time()

    def add(self, seed, world, failure):
        self.next = seed + 1
        self.counts.update(world.counts)
        self.worlds.update(world.counts.keys())
        if failure:
            self.failures[failure].append(seed)

    def headline(self):
        done, failed = self.next - self.first, sum(map(len, self.failures.values()))
        milliseconds = 1000 * (time.process_time() - self._began) / max(done, 1)
        return f"Seeds {self.first}:{self.next}: {failed:,} of {done:,} failed, at {milliseconds:.0f} ms of CPU each"

    def show(self):
        print(f"\n{'':14}{'':60}{'times':>12}{'in seeds':>10}")
        for group, name in sorted(self.counts):
            print(f"{group:14}{name:60}{self.counts[group, name]:12,}{self.worlds[group, name]:10,}")
        print(f"\n{self.headline()}")
        for failure, seeds in sorted(self.failures.items()):
            print(f"{len(seeds):6,}  {failure}: seeds {' '.join(map(str, seeds[:_SEEDS_NAMED]))}")


def summary_of(error):
    place = traceback.extract_tb(error.__traceback__)[-1]
    return getattr(error, "summary", f"{type(error).__name__} in {place.name} of {os.path.basename(place.filename)}")


def run(options):
    from tests.simulation.planted import planted
    from tests.simulation.stage import open_stage
    from tests.simulation.world import World

    with open_stage() as stage, planted(options.plant) if options.plant else nullcontext():
        # Collections would go through all that is imported, again and again.
        gc.freeze()
        report, digests = Report(options.seeds), {}
        with suppress(KeyboardInterrupt):
            for seed in options.seeds:
                world, failure = World(stage, seed), None
                try:
                    world.run()
                except Exception as error:
                    failure = error
                if options.trace:
                    print("\n".join(" ".join(map(str, line)) for line in world.trace))
                    if failure:
                        traceback.print_exception(failure, file=sys.stdout)
                if failure:
                    replay = f"python -m tests.simulation --seeds {seed} --trace"
                    replay += f" --plant {options.plant}" if options.plant else ""
                    print(f"Seed {seed} failed. {str(failure)[:500]}\n  Replay it with: {replay}", flush=True)
                if options.json:
                    digests[seed] = hashlib.blake2b(repr(world.trace).encode(), digest_size=8).hexdigest()
                report.add(seed, world, failure and summary_of(failure))
                if report.next % _PROGRESS_SEEDS == 0:
                    print(report.headline(), flush=True)
                if options.until and any(each.startswith(options.until) for each in report.failures):
                    break
    if not options.trace:
        report.show()
    if report.next < options.seeds.stop:
        print(f"To go on: python -m tests.simulation --seeds {report.next}:{options.seeds.stop}")
    if options.json:
        counts = {": ".join(key): count for key, count in report.counts.items()}
        with open(options.json, "w") as file:
            json.dump({"next": report.next, "failures": report.failures, "counts": counts, "digests": digests}, file)
    return bool(report.failures)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=seeds_in, required=True, metavar="A[:B]", help="from A up to but not B")
    parser.add_argument("--trace", action="store_true", help="print all that happens in each world")
    parser.add_argument("--plant", metavar="BUG", help="run with one of the bugs in planted.py")
    parser.add_argument("--until", metavar="TEXT", help="stop at the first failure whose summary starts with this")
    parser.add_argument("--json", metavar="FILE", help="write the failures, the counts and a digest of each trace")
    options = parser.parse_args()
    if os.environ.get("PYTHONHASHSEED") != "0":
        # The order of a set of strings decides which of two equal tasks starts first.
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    sys.exit(run(options))


if __name__ == "__main__":
    main()
