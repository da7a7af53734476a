"""What holds for the text of every kept recording, whatever --rewrite has made of it."""

import re

from harness import RECORDINGS, ROOT

TEXTS = {
    str(each.parent.relative_to(RECORDINGS)): each.read_text().split("\n[run]")[0]
    for each in sorted(RECORDINGS.glob("*/*/expected.txt"))
}
SECONDS = {"ms": 0.001, "s": 1}
TIME = r"([\d.]+) (ms|s)\b"
GAIN = re.compile(
    rf"Gain: (?:at most|([\d.]+)x to) ([\d.]+)x faster, saving (?:up to|{TIME} to) {TIME} of {TIME}"
)


def flowing(text):
    return " ".join(text.split())


def rounded_from(figure, scale=1):
    """The least and the most that print as this."""
    half = 0.5 * 10 ** -len(figure.partition(".")[2])
    return (float(figure) - half) * scale, (float(figure) + half) * scale


def test_a_gains_seconds_are_those_of_its_factor():
    gains = [(name, gain) for name, text in TEXTS.items() for gain in GAIN.findall(flowing(text))]
    assert len(gains) > 40
    for name, (low, high, least, least_unit, most, most_unit, whole, whole_unit) in gains:
        whole_s = rounded_from(whole, SECONDS[whole_unit])
        for factor, saved, unit in [(high, most, most_unit), (low, least, least_unit)]:
            if factor and saved:
                pairs = zip(whole_s, rounded_from(factor), strict=True)
                from_factor = [seconds * (1 - 1 / each) for seconds, each in pairs]
                saved_s = rounded_from(saved, SECONDS[unit])
                assert from_factor[0] <= saved_s[1], name
                assert saved_s[0] <= from_factor[1], name


def test_a_job_without_mpi_has_no_column_or_bar_for_it():
    without = [name for name in TEXTS if "[mpi_profile]" not in expected_of(name)]
    assert len(without) > 50
    assert [name for name in without if re.search(r"inside MPI|MPI s\b", TEXTS[name])] == []


def expected_of(name):
    return (RECORDINGS / name / "expected.txt").read_text()


def test_a_native_job_gets_no_advice_on_python_or_learning():
    native = {each.stem for each in ROOT.glob("examples/*.c*")}
    texts = [text for name, text in TEXTS.items() if re.split("[/-]", name)[1] in native]
    fixes = re.findall(r"Fix: (.*?)\n\n", "\n\n".join(texts), re.DOTALL)
    assert len(fixes) > 5
    words = r"Python|NumPy|torch|DataLoader|multiprocessing|learner|batch size|seeds|episode|policy"
    assert re.findall(words, flowing(" ".join(fixes))) == []


def test_the_readmes_sample_is_what_its_recording_gives():
    sample = re.search(r"word2vec.py list\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert TEXTS["examples/word2vec"].startswith(sample[1].replace("█", "#").replace("░", "."))
