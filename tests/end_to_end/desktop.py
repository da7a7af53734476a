"""A real X server, and the viewer's real window on it, driven by xdotool."""

import os
import re
import struct
import subprocess
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import BUILD, PERFWRAP, need, run, started, succeed, tool, wait_until

WIDTH, HEIGHT = 1440, 900
WORKING, QUEUED, LATE = 0x009E73, 0xD55E00, 0xF0E442
ACCENT, WARNING_PAPER, DARK_PAPER = 0x5B3CC4, 0xFFE9C2, 0x14181D


@contextmanager
def x_server(folder):
    """Yields its DISPLAY. It keeps its screen in a file in the folder."""
    need((BUILD / "lib/perfwrap/perfwrap-view").exists(), "the viewer was not built")
    screen = ["-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", folder]
    command = [tool("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset", *screen]
    with started(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        number = server.stdout.readline().strip()
        assert number, "Xvfb did not start"
        yield f":{number}"


def read_png(path):
    """Rows of 0xRRGGBB."""
    data = Path(path).read_bytes()
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    width, height, depth, kind = struct.unpack(">IIBB", data[16:26])
    assert (depth, kind) == (8, 2)
    packed = data[data.index(b"IDAT") + 4 :]
    rows = np.frombuffer(zlib.decompressobj().decompress(packed), np.uint8).reshape(height, -1)
    assert (rows[:, 0] == 2).all(), "each row is expected as its difference from the one above"
    pixels = rows[:, 1:].cumsum(axis=0, dtype=np.uint8).reshape(height, width, 3).astype(np.uint32)
    return pixels[..., 0] << 16 | pixels[..., 1] << 8 | pixels[..., 2]


def seconds_in(line):
    found = re.search(r"([0-9.]+) s to ([0-9.]+) s", line)
    return found and (float(found[1]), float(found[2]))


class State:
    """What Ctrl+C copies."""

    def __init__(self, text):
        self.text = text
        run_line, view, selected = text.splitlines()[:3]
        self.run = run_line.removeprefix("Run: ")
        self.tab = view.removeprefix("View: ").split(",")[0]
        self.shown = seconds_in(view)
        self.who = selected.removeprefix("Selected: ").rsplit(", ", 1)[0]
        self.range = seconds_in(selected)
        self.rows = [line.split("\t") for line in text.splitlines() if "\t" in line]

    def length(self):
        return self.shown[1] - self.shown[0]


class Viewer:
    def __init__(self, process, display, folder):
        self.process = process
        self.env = {"DISPLAY": display}
        self.screen = Path(folder) / "Xvfb_screen0"
        search = ["xdotool", "search", "--onlyvisible", "--name", " - perfwrap$"]

        def window():
            assert process.poll() is None, process.stderr.read()
            return run(*search, env=self.env).stdout.strip()

        self.window = wait_until(window)
        self.do("windowmove", self.window, 0, 0, "windowfocus", "--sync", self.window)

    def do(self, *words):
        return succeed("xdotool", *words, env=self.env).stdout

    def keys(self, *keys):
        self.do("key", *keys)

    def click(self, x, y, button=1):
        self.do("mousemove", x, y, "click", button)

    def drag(self, from_x, to_x, y, button=1):
        middle = (from_x + to_x) // 2
        moves = ["mousemove", middle, y, "mousemove", to_x, y]
        self.do("mousemove", from_x, y, "mousedown", button, *moves, "mouseup", button)

    def title(self):
        return self.do("getwindowname", self.window).strip()

    def copied_by(self, action):
        clipboard = [tool("xclip"), "-selection", "clipboard"]
        stale = "nothing was copied"

        def text():
            assert self.process.poll() is None, self.process.stderr.read()
            return run(*clipboard, "-o", env=self.env).stdout

        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with started([*clipboard, "-quiet"], self.env, stdin=subprocess.PIPE, **quiet) as holder:
            holder.stdin.write(stale)
            holder.stdin.close()
            wait_until(lambda: text() == stale)
            action()
            return wait_until(lambda: (now := text()) != stale and now)

    def state(self):
        """After all earlier events."""
        return State(self.copied_by(lambda: self.keys("ctrl+c")))

    def state_when(self, condition):
        return wait_until(lambda: condition(state := self.state()) and state)

    def pixels(self):
        """Rows of 0xRRGGBB."""
        data = self.screen.read_bytes()[-4 * WIDTH * HEIGHT :]
        return np.frombuffer(data, "<u4").reshape(HEIGHT, WIDTH) & 0xFFFFFF

    def threads(self):
        """How often each has been on a CPU."""
        tasks = Path(f"/proc/{self.process.pid}/task")
        return {t: (tasks / t / "schedstat").read_text().split()[2] for t in os.listdir(tasks)}


@contextmanager
def viewer(display, folder, *arguments):
    tool("xdotool")
    command = [PERFWRAP, "view", "--size", f"{WIDTH}x{HEIGHT}", "--scale", 1, *arguments]
    with started(command, {"DISPLAY": display}, stderr=subprocess.PIPE) as process:
        window = Viewer(process, display, folder)
        yield window
        window.keys("ctrl+q")
        assert process.wait(30) == 0, process.stderr.read()
