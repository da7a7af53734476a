"""The build holds the folders to docs/contributing/architecture.md."""

import json
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run, succeed


def compiled_in(folder, source, *more):
    """With the flags of a file of that folder."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    target = f"/{folder.replace('/', '_')}.dir/"
    words = shlex.split(next(each["command"] for each in commands if target in each["command"]))
    flags = [word for word in words if word.startswith(("-I", "-D", "-std", "-W"))]
    Path("trial.cpp").write_text(source)
    return run(words[0], *flags, *more, "-fsyntax-only", "trial.cpp")


@pytest.mark.parametrize(
    ("folder", "allowed", "forbidden"),
    [
        ("base", "base/id.h", "schemas/account.h"),
        ("catalog", "schemas/account.h", "analyzer/ingest/limits.h"),
        ("preload/agent", "catalog/software.h", "analyzer/ingest/limits.h"),
        ("analyzer/ledger", "analyzer/ingest/limits.h", "analyzer/predict/noise.h"),
        ("analyzer/rules", "analyzer/predict/noise.h", "report/db/database.h"),
        ("report/db", "schemas/account.h", "analyzer/ingest/limits.h"),
        ("report/render", "report/db/database.h", "analyzer/rules/list.h"),
    ],
)
def test_a_wrong_include_fails_to_build(folder, allowed, forbidden):
    assert (ROOT / forbidden).exists()
    result = compiled_in(folder, f'#include "{allowed}"\n#include "{forbidden}"\n')
    assert f"fatal error: {forbidden}: No such file" in result.stderr


def test_no_include_climbs_out_of_its_folder():
    sources = [*ROOT.glob("[!b.]*/**/*.h"), *ROOT.glob("[!b.]*/**/*.cpp"), *ROOT.glob("base/*")]
    assert [each for each in sources if re.search(r'#include "(\.\.|/)', each.read_text())] == []


def test_the_manuals_rule_and_its_test_compile():
    page = (ROOT / "docs/contributing/adding-a-rule.md").read_text()
    rule, test = re.findall(r"^```cpp\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    for source, more in ((rule, []), (test, [f"-I{ROOT}"])):
        result = compiled_in("analyzer/rules", source, *more)
        assert (result.returncode, result.stderr) == (0, "")


def test_a_change_to_any_file_of_the_analysis_changes_its_digest():
    listed = (BUILD / "report/analysis_files.txt").read_text().split("\n")
    stages = [*ROOT.glob("analyzer/**/*.cpp"), *ROOT.glob("analyzer/**/*.h")]
    assert {str(each) for each in [*stages, *ROOT.glob("catalog/*")]} <= set(listed)

    def digest_with(text):
        Path("rule.cpp").write_text(text)
        Path("files.txt").write_text("\n".join([*listed[:3], str(Path("rule.cpp").resolve()), ""]))
        succeed("cmake", "-DLIST=files.txt", "-DOUTPUT=digest.h", "-P", ROOT / "cmake/digest.cmake")
        return Path("digest.h").read_text()

    assert digest_with("0.05") == digest_with("0.05") != digest_with("0.06")
