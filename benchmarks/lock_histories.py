"""Random histories against the stand-in smart lock. docs/reference/smart-locks.md has the results.

python -m benchmarks.lock_histories 10000          # on a made-up clock
python -m benchmarks.lock_histories 24 --real      # on mosquitto, all at once, in real time
"""

import argparse
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig.lock_histories import run_history
from rig.lock_world import RealWorld, World


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("count", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--real", action="store_true")
    options = parser.parse_args()

    def run(seed: int) -> Counter[str]:
        with tempfile.TemporaryDirectory() as folder:
            try:
                return run_history(seed, Path(folder), RealWorld if options.real else World)
            except AssertionError as error:
                print(error, *error.__notes__)
                return Counter(["broke a rule"])

    seeds = range(options.first_seed, options.first_seed + options.count)
    with ThreadPoolExecutor(options.count if options.real else 1) as pool:
        counts = sum(pool.map(run, seeds), Counter())
    print(f"{options.count} histories, of which {counts.pop('broke a rule', 0)} broke a rule")
    for name, count in counts.most_common():
        print(f"{count:8}  {name}")


if __name__ == "__main__":
    main()
