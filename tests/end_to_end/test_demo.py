import re

from harness import BUILD, EXAMPLES, Run, need_two_cpus, succeed


def test_the_demo_learns_explains_and_fixes():
    need_two_cpus()
    output = succeed(EXAMPLES / "demo", ".", env={"PERFWRAP_BUILD": BUILD}, limit_s=600).stdout
    rewards = re.findall(r"reward went from (\S+) to (\S+)", output)
    assert len(rewards) == 3
    assert len(set(rewards)) == 1, "the three runs do the same work"
    assert float(rewards[0][1]) > 5 * float(rewards[0][0])
    assert (len(Run("six").workers), len(Run("twelve").workers)) == (6, 12)
    Run("twelve").first("binding")
    assert re.search(r"longer than A[^+]*\+\S+ m?s +binding", output)
    assert "binding" not in Run("fixed").rules
    assert "The fix won" in output
