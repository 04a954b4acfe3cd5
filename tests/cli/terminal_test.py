"""perch top and report --tui, in a terminal of tmux."""

import os
import re
import shlex
import signal
import time
from pathlib import Path

import pytest
from support import PERCH, perch, program, run, started

PATIENCE_SECONDS = 60
STACKS = """\
main;parse;read_token 40
main;render;read_token 10
main;render;paint 45
main 5
"""
BUSY = ["sh", "-c", "while :; do :; done"]


class Terminal:
    def tmux(self, *argv, **options):
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        environment.pop("NO_COLOR", None)
        return run("tmux", "-S", "socket", "-f", "/dev/null", *argv, env=environment, **options)

    def start(self, *argv, settings=""):
        """Afterwards the shell says how perch ended, and whether it left the modes as they were."""
        command = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "sh", *map(str, argv)])
        script = (
            f'trap : INT; ulimit -c 0; modes=$(stty -g); {settings} {command}; status=$?; '
            '[ "$modes" = "$(stty -g)" ] && echo "restored, status $status."; read -r _'
        )
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, script)

    def browse(self, stacks=STACKS, **options):
        Path("stacks").write_bytes(stacks.encode(errors="surrogateescape"))
        self.start(PERCH, "report", "-i", "stacks", "--tui", **options)
        self.expect("q quit")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options).stdout

    def expect(self, pattern, without=None):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            screen = self.screen()
            if re.search(pattern, screen) and not (without and re.search(without, screen)):
                return screen
            assert time.monotonic() < deadline, f"no {pattern!r} in:\n{screen}"
            time.sleep(0.03)

    def expect_exit(self, status):
        screen = self.expect(f"restored, status {status}\\.")
        flags = "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"
        assert self.tmux("display-message", "-p", flags).stdout == "0 1 0\n"
        return screen


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    terminal.tmux("kill-server", check=False)


def test_callers_and_callees_open_and_close(terminal):
    terminal.browse()
    terminal.press("Enter")
    terminal.expect(r"50\.0% +50\.0% +50 +- read_token.*\n +40\.0% +40 +\+ parse.*\n.* 10 .*render")
    terminal.press("Down", "Left", "Left")
    terminal.expect(r"\+ read_token.*\n.*\+ paint")
    terminal.press("s")
    terminal.expect(r"Module\n.*main.*\n.*render")
    terminal.press("Down", "c")
    terminal.expect(r"its callees(.*\n)+.*- render.*\n.* 45 +paint.*\n.* 10 +read_token")
    terminal.press("r")
    terminal.expect(r"Call tree.*\n.*- main.*\n.*- render.*\n.*paint")
    terminal.press("q")
    terminal.expect_exit(0)


def test_filter_and_help(terminal):
    terminal.browse()
    terminal.press("/", "PAq", "BSpace", "Enter")
    terminal.expect(r"paint.*\n.*parse", without="read_token")
    terminal.press("/", "nothing", "Enter", "Enter", "c", "a", "Left", "*")
    terminal.expect("No function fits")
    terminal.press("Escape")
    terminal.expect("read_token")
    terminal.press("?")
    terminal.expect("choose a thread")
    terminal.press("q")
    terminal.expect("read_token")


def test_any_size_is_survived(terminal):
    terminal.browse()
    for width, height in (2, 2), (20, 5), (200, 60), (50, 12):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press("*", "NPage", "?", "End", "q", "Home")
    terminal.expect(r"\A perch(.*\n){3}.*read_token\n(.*\n){7} Enter open")
    terminal.press("q")
    terminal.expect_exit(0)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_signals_restore_the_terminal(terminal, name):
    terminal.browse()
    os.kill(int(Path("pid").read_text()), signal.Signals[name])
    terminal.expect_exit(128 + signal.Signals[name])


def test_control_characters_are_not_passed_on(terminal):
    terminal.browse("main;\033[2J\007 3\nmain;bad\udcff 2\nmain;größe_名前 1\n")
    screen = terminal.expect("größe_名前")
    assert "\\x1b[2J\\x07" in screen and "bad\\xff" in screen


@pytest.mark.parametrize("settings, has_colour", [("", True), ("NO_COLOR=1", False)])
def test_no_color(terminal, settings, has_colour):
    terminal.browse(settings=settings)
    assert bool(re.search(r"\033\[3[0-7]m", terminal.screen("-e"))) == has_colour


def test_tui_needs_a_terminal(terminal):
    Path("stacks").write_text(STACKS)
    done = perch("report", "-i", "stacks", "--tui", check=False)
    assert done.returncode == 1 and "not a terminal" in done.stderr
    terminal.start(PERCH, "report", "-i", "stacks", "--tui", settings="TERM=dumb")
    assert "TERM" in terminal.expect_exit(1)


def test_views_and_threads_switch(terminal):
    perch("record", "--wall", "--", program("convoy.c"))
    terminal.start(PERCH, "report", "--tui")
    terminal.expect("wall view")
    terminal.press("v")
    terminal.expect("offcpu view")
    terminal.press("t")
    lines = terminal.expect("compactor").split("\n")
    position = next(i for i, line in enumerate(lines) if "compactor" in line)
    terminal.press(*["Down"] * (position - 1), "Enter", "/", "slow_", "Enter")
    terminal.expect(r"thread compactor(.*\n)+.*slow_compact")


def test_annotate_shows_the_hot_line(terminal):
    perch("record", "--", program("convoy.c"))
    terminal.start(PERCH, "report", "--tui")
    terminal.expect("q quit")
    terminal.press("/", "convoy", "Enter", "a")
    terminal.expect(r"spin in convoy(.*\n)+.*\d% .*volatile int i")
    terminal.press("q")
    terminal.expect("Module")


def test_top_keeps_the_commands_output_for_later(terminal):
    script = "echo to stdout; echo to stderr >&2; cat; while [ ! -e stop ]; do :; done; exit 3"
    terminal.start(PERCH, "top", "-d", "100ms", "--", "sh", "-c", script)
    assert "to std" not in terminal.expect(r"live(.*\n)+.*\d%.*\+ ")
    terminal.press("Enter", "p")
    paused = terminal.expect("paused")
    time.sleep(0.4)
    assert terminal.screen().split("\n")[0] == paused.split("\n")[0]
    Path("stop").touch()
    terminal.expect_exit(3)
    assert re.search("to stdout\nto stderr\n(.*\n)*.*Self", terminal.screen("-S", "-"))


def test_top_forgets_old_samples_and_leaves_a_process_alone(terminal):
    with started(*BUSY) as busy:
        terminal.start(PERCH, "top", "-d", "100ms", "--window", "1s", "-p", busy.pid)
        terminal.expect(r"\d%.*\+ ")
        terminal.press("*")
        busy.send_signal(signal.SIGSTOP)
        terminal.expect("Nothing has been sampled")
        busy.send_signal(signal.SIGCONT)
        terminal.expect(r"\d%.*[+-] ")
        terminal.press("q")
        terminal.expect_exit(0)
        assert busy.poll() is None


@pytest.mark.parametrize("key, status", [("q", 0), ("C-c", 130)])
def test_top_ends_its_command(terminal, key, status):
    terminal.start(PERCH, "top", "--", *BUSY)
    terminal.expect(r"\d%.*\+ ")
    terminal.press(key)
    terminal.expect_exit(status)


def test_top_opens_trees_that_agree_with_their_lines(terminal):
    terminal.start(PERCH, "top", "-d", "1m", "--", *BUSY)
    terminal.expect(r"\d%.*\+ ")
    time.sleep(0.5)
    terminal.press("r")
    assert max(map(float, re.findall(r"([\d.]+)%", terminal.expect("Call tree")))) <= 100


def test_top_shows_its_errors(terminal):
    terminal.start(PERCH, "top", "--", "./absent")
    assert "absent" in terminal.expect_exit(127)


def test_top_keeps_only_the_end_of_a_flood(terminal):
    terminal.start(PERCH, "top", "-E", 3, "--", "seq", 1000000)
    assert "999999\n1000000\n" in terminal.expect_exit(0)


def test_top_prints_tables_without_a_terminal():
    done = perch("top", "-d", "200ms", "--duration", "1500ms", "--", *BUSY, ordinary=True)
    assert "not a terminal" in done.stderr
    assert done.stdout.count("Self") >= 2 and "\033" not in done.stdout
