"""Builds one seed's job, and prints its shape and the command that runs it."""

import argparse
import shlex
from pathlib import Path

from .build import build_jobs
from .draw import draw_plan


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m generated", description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    (job,) = build_jobs([draw_plan(options.seed)], options.folder.resolve())
    print(job.plan.describe())
    print(shlex.join(job.command))


if __name__ == "__main__":
    main()
