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
    learner = Run("learner")
    assert learner.first("serial-bottleneck")["where"]["function"] == "learn"
    assert re.search(r"^  3 x act ", output, re.MULTILINE)
    assert output.count("the right way in 12 of 12 cells") == 2
    assert len(re.findall(r"made it [\d.]+x as fast. perfwrap had predicted [\d.]+x", output)) == 2
