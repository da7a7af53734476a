"""perfwrap explain, and the pages that it prints."""

import re

from harness import PERFWRAP, ROOT, kept, run, succeed


def test_every_rule_has_its_page():
    rules = [each["rule"] for each in kept("placement/too-short").report["not_judged"]]
    listed = re.findall(r"^(\S+)  ", succeed(PERFWRAP, "explain").stdout, re.MULTILINE)
    assert listed == sorted(rules)
    for rule in rules:
        page = succeed(PERFWRAP, "explain", rule).stdout
        assert page == (ROOT / f"docs/rules/{rule}.md").read_text()
        assert re.findall(r"^## (.*)", page, re.MULTILINE) == [
            "What it means",
            "How it is measured",
            "How to fix it",
        ]
    assert succeed(PERFWRAP, "explain", "[Slow_IO]").stdout.startswith("# slow-io")
    unknown = run(PERFWRAP, "explain", "slowness")
    assert (unknown.returncode, unknown.stderr.count("\n")) == (125, 1)
