"""What the explanations add to a default run.

    python benchmarks/explanation_cost.py TABLE --target COLUMN

The time of the explanation's stages, and of the whole report, is set against the rest of the same run.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable

STAGES = ("measure_columns", "explain_columns", "write_report")


def timed(stage: Callable, name: str, seconds: dict[str, float]) -> Callable:
    def run_stage(*arguments: object) -> object:
        began = time.monotonic()
        result = stage(*arguments)
        seconds[name] = time.monotonic() - began
        return result

    return run_stage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table")
    parser.add_argument("--target", required=True)
    arguments = parser.parse_args()
    seconds: dict[str, float] = {}
    with tempfile.TemporaryDirectory() as home:
        os.environ["LAFS_HOME"] = home
        began = time.monotonic()
        import lafs
        from lafs.flows import run as flow

        for name in STAGES:
            setattr(flow, name, timed(getattr(flow, name), name, seconds))
        result = lafs.run(arguments.table, target=arguments.target)
        total = time.monotonic() - began
    added = sum(seconds.values())
    print(", ".join(f"{name} {each:.1f} s" for name, each in seconds.items()))
    share = added / (total - added)
    print(f"{len(result.features)} features: {added:.1f} of {total:.1f} s, which adds {share:.0%}")


if __name__ == "__main__":
    main()
