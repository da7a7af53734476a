"""What needs a run of its own: phases, and a recording without waits."""

from pathlib import Path

import pytest
from harness import PYTHON, ROOT, answer, record

PHASES = """
import time, perfwrap as marks
def rest(seconds): time.sleep(seconds)
for _ in range(5):
    with marks.phase("collect"): rest(0.03)
    with marks.phase("update"): rest(0.09)
"""


def test_a_marked_phase_is_made_faster_and_nothing_else():
    Path("job.py").write_text(PHASES)
    recorded = record(PYTHON, "-B", "job.py", env={"PYTHONPATH": ROOT / "marks"})
    seconds = {phase["name"]: phase["time_s"] for phase in recorded.report["phases"]}
    for name, phase_s in seconds.items():
        result = answer("predict", recorded.path, "--faster", f"{name}=3")
        assert result["measured_s"] - result["wall_s"] == pytest.approx(phase_s * 2 / 3, rel=0.1)
    assert len(seconds) == 2


def test_without_waits_a_prediction_says_what_it_lacks():
    Path("job.py").write_text(PHASES)
    recorded = record(
        PYTHON, "-B", "job.py", env={"PYTHONPATH": ROOT / "marks"}, options=["--waits", "none"]
    )
    [caveat] = answer("predict", recorded.path, "--cpus", 1)["caveats"]
    assert "was not recorded" in caveat
