"""The pages to share, as a real browser and a real Markdown parser read them."""

import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from harness import (
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    RECORDINGS,
    kept,
    need_two_cpus,
    program,
    quota_of,
    record,
    succeed,
    tool,
)

MARKUP = "<img/src=x>|*b*`c``[d](e)&lt;www.f.org"
THOUSAND = """
import os, time
gate, opener = os.pipe()
for index in range(1000):
    if os.fork() == 0:
        os.close(opener)
        os.read(gate, 1)
        while time.process_time() < 0.004 + index * 4e-6: pass
        os._exit(0)
os.close(opener)
for _ in range(1000): os.wait()
"""
# Added to a copy of a page, to tell how the browser laid it out.
MEASURE = """<script>
const faults = [];
for (const svg of document.querySelectorAll("svg")) {
  const frame = svg.getBoundingClientRect();
  const boxes = [...svg.querySelectorAll("text")]
    .map(t => [t.textContent, t.getBoundingClientRect()]);
  boxes.forEach(([name, a], i) => {
    if (a.left < frame.left - 1 || a.right > frame.right + 1) faults.push("cut: " + name);
    for (const [other, b] of boxes.slice(0, i))
      if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom)
        faults.push(name + " over " + other);
  });
}
const page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.push("too wide");
const tags = [...document.querySelectorAll("body *:not(script)")].map(e => e.localName);
const figures = [...document.querySelectorAll("svg")].map(s => s.getBoundingClientRect().height);
const text = document.body.innerText;
document.body.textContent = encodeURIComponent(JSON.stringify({faults, tags, figures, text}));
</script>"""
OWN_TAGS = {
    *"h1 h2 h3 p b ul li pre table tbody tr th td div span i figure figcaption".split(),
    *"svg rect circle polyline text title".split(),
}


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def printed(form, *arguments):
    return succeed(PERFWRAP, *arguments, "--format", form).stdout


def in_browser(*arguments):
    html = printed("html", *arguments)
    assert not re.search(r"<(script|link|img|iframe)|url\(|@import|href=", html)
    policy = re.search(r"<meta http-equiv.*default-src 'none'.*>", html)
    Path("page.html").write_text(html.replace(policy[0], "") + MEASURE)
    dom = succeed(
        *(
            tool("chromium"),
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--window-size=1000,800",
        ),
        *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        f"--user-data-dir={Path('profile').resolve()}",
        *("--dump-dom", Path("page.html").resolve().as_uri()),
    ).stdout
    page = json.loads(unquote(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    assert page["faults"] == []
    assert set(page["tags"]) <= OWN_TAGS
    return page


def as_ticket(*arguments):
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough", "--unsafe"]
    html = succeed(tool("cmark-gfm"), *extensions, text_in=printed("markdown", *arguments)).stdout
    ticket = Elements(html)
    assert ticket.tags <= set("h1 h2 h3 p strong ul li pre code table thead tbody tr th td".split())
    return ticket.text


def test_the_report_and_the_comparison_of_a_28_core_node():
    """Recorded on the emulated machine."""
    for name in ("cpu-bind", "cpu-bind-fixed"):
        shutil.copytree(RECORDINGS / "guests" / name, name)
    report = in_browser("report", "cpu-bind")
    assert len(report["figures"]) == 4
    assert all(
        words in report["text"] for words in ("binding", "--cpus-per-task", "queued for a CPU")
    )
    comparison = in_browser("compare", "cpu-bind-fixed", "cpu-bind")
    assert len(comparison["figures"]) == 7
    assert all(words in comparison["text"] for words in ("binding", "unexplained", "Masks"))
    ticket = as_ticket("report", "cpu-bind")
    assert all(
        words in ticket for words in ("SLURM_JOB_CPUS_PER_NODE=", "Job id: ", "28 cores", "Linux: ")
    )


def test_the_graph_of_roles_marks_the_one_that_sets_the_pace():
    path = kept("waits/actor_pipeline").path
    assert "Predicted speed" in in_browser("report", path)["text"]
    graph = re.search(
        r"<svg[^>]*Who waits for whom.*?</svg>", printed("html", "report", path), re.S
    )
    boxes = re.findall(r'<rect[^>]*class="(\w+)"[^>]*><title>(.*?)\.', graph[0])
    assert boxes == [("role", "4 x act"), ("crowded", "stack_frames"), ("role", "learn")]
    assert len(re.findall(r">waits \d+%<", graph[0])) == 2
    assert "for stack_frames to make room" in as_ticket("report", path)


def test_a_dense_graph_with_long_names_stays_legible():
    recorded = kept("waits/actor_pipeline")
    recorded.sql(
        "WITH RECURSIVE more(id) AS (SELECT 3 UNION SELECT id + 1 FROM more WHERE id < 19) "
        "INSERT INTO roles (id, name, members, alive_s, busy_s, cpu_s, is_background) "
        "SELECT id, ? || id, 1000, 10, 1, 1, 0 FROM more",
        MARKUP + " Simulation::advance_all_particles" * 2,
    )
    recorded.sql(
        "INSERT INTO wait_edges (role, waits_for, through, for_room, inferred, waited_s) "
        "SELECT a.id, b.id, 'lock', 0, b.id % 2, 1 FROM roles a, roles b "
        "WHERE (a.id + b.id) % 5 = 0"
    )
    text = in_browser("report", recorded.path)["text"]
    assert MARKUP in text
    assert "And 4 more" in text


@pytest.mark.full
def test_a_thousand_workers_fit_on_a_screen():
    recorded = record(PYTHON, "-S", "-c", THOUSAND)
    assert len(recorded.workers) == 1000
    page = in_browser("report", recorded.path)
    assert "All 1000 workers" in page["text"]
    assert max(page["figures"]) < 800
    assert len(printed("markdown", "report", recorded.path).splitlines()) < 120


def test_the_jobs_words_stay_text_everywhere():
    name = "<b>*x*|`_y_"
    shutil.copy(program("pool"), name)
    marks = 'printf "begin %s\\nend %s\\n" "$0" "$0" >>$PERFWRAP_MARKS; exec "$1" "$2" "$3" "$4"'
    job = ["sh", "-c", marks, MARKUP, f"./{name}", "fork", "{workers}", 0.5, "```\n# \x1b[2J"]
    succeed(PERFWRAP, "sweep", "-o", "sweep", "--workers", "1,2", *job, env={"OMP_PLACES": MARKUP})
    plain = record("true").path
    for arguments in (
        ["report", "sweep"],
        ["report", "sweep/w2-1"],
        ["compare", plain, "sweep/w2-1"],
    ):
        whole = [*arguments, "--show-command"]
        for text in (in_browser(*whole)["text"], as_ticket(*whole)):
            assert name in text
            assert "\x1b" not in text
            assert text.count(MARKUP) >= (1 if arguments[1] == "sweep" else 2)
        assert "\x1b" not in printed("text", *arguments)


def test_the_ticket_says_who_can_fix_what():
    need_two_cpus()
    with quota_of(0.5) as (enter, _):
        slow = record("taskset", "-c", CPUS[0], program("pool"), "fork", 2, 1, before=enter)
    ticket = as_ticket("report", slow.path)
    order = [
        "You can fix",
        "(binding)",
        "Needs an administrator",
        "(cpu-quota)",
        "CPU quota: 0.5 CPUs",
    ]
    assert sorted(order, key=ticket.index) == order


@pytest.mark.parametrize("verb", ["report", "compare", "sweep"])
def test_redact_leaves_no_user_path_or_argument(verb):
    need_two_cpus()
    folder = Path("secret project").resolve()
    folder.mkdir()
    script = shutil.copy(EXAMPLES / "rollout_pool.py", folder / "secret_script.py")
    job = [
        "env",
        "KEY=secret",
        "taskset",
        "-c",
        CPUS[0],
        PYTHON,
        script,
        "{workers}",
        40,
        "--key=secret",
    ]
    sweep = Path("sweep").resolve()
    succeed(
        PERFWRAP, "sweep", "-o", sweep, "--workers", 2, *job, cwd=folder, env={"USER": "secretary"}
    )
    run = sweep / "w2-1"
    arguments = {
        "report": ["report", run],
        "compare": ["compare", record("true").path, run],
        "sweep": ["report", sweep],
    }[verb]
    assert "secret" in printed("markdown", *arguments)
    for form in ("text", "json", "markdown", "html"):
        text = printed(form, *arguments, "--redact")
        assert not re.search(rf"secret|/usr/|{Path.cwd().name}", text)
    page = printed("markdown", *arguments, "--redact")
    assert all(words in page for words in ("binding", f"taskset -c {CPUS[0]} python3 <arguments>"))


@pytest.mark.parametrize(
    ("job", "shown"),
    [
        (["env", "./job", "-c", "secret", "-n", "secret"], ["env", "<arguments>"]),
        (["env", "-u", "secret", "true", "secret"], ["env", "<arguments>", "true", "<arguments>"]),
        (["./lr=1/job", "--k=1", "secret"], ["job", "<arguments>"]),
        (["lr=1/job", "secret"], ["<arguments>"]),
    ],
)
def test_redact_finds_where_the_arguments_start(job, shown):
    Path("lr=1").mkdir()
    marks = "printf '%s load secret/my secret\\n' begin end >>$PERFWRAP_MARKS"
    for path in (Path("job"), Path("lr=1/job")):
        path.write_text(f"#!/bin/sh\n{marks}\n")
        path.chmod(0o700)
    text = printed("json", "report", record(*job).path, "--redact")
    assert json.loads(text)["run"]["command"] == shown
    assert "secret" not in text
