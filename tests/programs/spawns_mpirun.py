"""Starts its own ranks from inside Python, as OpenAI baselines' HER does.

    spawns_mpirun.py MPIRUN --num_cpu N [OPTION...]     the options replace "--bind-to core"

Each rank prints one line.
"""

import subprocess
import sys

mpirun, _, ranks, *options = sys.argv[1:]
options = options or ["--bind-to", "core"]
subprocess.run([mpirun, "-np", ranks, *options, "/bin/echo", "started"], check=True)
