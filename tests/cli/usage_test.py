"""Option parsing, help, manual pages and completion."""

import os
import re

import pytest
from support import PERCH, ROOT, perch, run

COMMANDS = [line.split(":")[0] for line in perch("--complete").stdout.splitlines()[1:]]


@pytest.mark.parametrize("command", COMMANDS + [None])
def test_help_and_manual(command):
    words = [command] if command else []
    text = perch(*words, "--help").stdout
    assert re.search(rf"^Examples:\n(  .*\n)*?  .*perch {command or '--'}", text, re.M)
    for pattern in r"^  (-\w),", r"^  (?:-\w,|   ) (--[\w-]+)":
        options = re.findall(pattern, text, re.M)
        assert len(options) == len(set(options)), "an option is there twice"
    manual = perch("--manual", *words).stdout
    assert run("mandoc", "-Tlint", "-Wwarning", input=manual).stdout == ""
    assert all(option.replace("-", r"\-") in manual for option in options)


@pytest.mark.parametrize(
    "words, advice",
    [
        (["reprot"], "did you mean 'report'"),
        (["./a.out"], "perch -- ./a.out"),
        (["report", "--fromat", "json"], "did you mean --format"),
        (["report", "--format", "xml"], "text|json"),
        (["report", "--limit"], "needs a value"),
        (["report", "--limit", "-3"], "whole number"),
        (["report", "--sort", "colour"], "comm|pid"),
        (["report", "some.data"], "with -i"),
        (["record"], "give a command"),
        (["record", "-p", "12x"], "ids such as"),
        (["record", "--duration", "soon", "true"], "a duration"),
        (["--sort", "colour", "--", "true"], "comm|pid"),
        (["--view", "side", "--", "true"], "cpu|wall"),
        (["--label", "zone", "--", "true"], "KEY=VALUE"),
        (["record", "--duration", "0", "true"], "longer than 0"),
        (["record", "--every-switch", "true"], "--wall too"),
        (["script", "--pid", "12x"], "numbers or ranges"),
        (["script", "--cpu", "3-1"], "numbers or ranges"),
        (["watch", "--stack-size", "1M", "x", "--", "true"], "bytes of stack"),
    ],
)
def test_bad_usage(words, advice):
    done = perch(*words, check=False)
    assert done.returncode == 2 and advice in done.stderr
    assert os.listdir() == []


def bash_completes(line):
    script = f"""
        . {ROOT}/packaging/perch.bash
        COMP_LINE=$1 COMP_POINT=${{#1}}; _perch; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return run("bash", "-c", script, "bash", f"{PERCH} {line}").stdout.split()


def test_bash_completion():
    assert bash_completes("rep") == ["report"]
    assert bash_completes("report --perc") == ["--percent-limit"]
    assert bash_completes("report --view o") == ["offcpu"]
    assert bash_completes("record -ge cs,cpu-cl") == ["cs,cpu-clock"]
    assert "printf" in bash_completes("stat -r 3 -- print")


def test_zsh_completion():
    script = f"""
        _describe() {{ print -l ${{(P)4}} }}; compadd() {{ print -l $@ }}; compset() {{ }}
        words=({PERCH} "$@"); CURRENT=$#words
        completer() {{ . {ROOT}/packaging/_perch }}; completer
    """
    assert "\nreport:" in run("zsh", "-fc", script, "zsh", "").stdout
    assert "cpu-clock" in run("zsh", "-fc", script, "zsh", "stat", "-e", "").stdout.split()


@pytest.mark.parametrize("command", COMMANDS + [None])
def test_help_fits_a_screen_and_aligns_its_examples(command):
    text = perch(*filter(None, [command]), "--help").stdout
    assert max(map(len, text.splitlines())) <= 80
    examples = text.split("Examples:\n")[1].split("\n\n")[0].splitlines()
    assert len({line.index("  # ") for line in examples}) == 1


@pytest.mark.parametrize("command", ["sched", "locks", "stat"])
def test_a_bad_output_is_found_before_the_run(command):
    done = perch(command, "-o", "absent/result", "--", "touch", "ran", check=False)
    assert done.returncode == 1 and "cannot write absent/result" in done.stderr
    assert os.listdir() == []


def test_a_view_of_time_implies_wall():
    assert '"view":"offcpu"' in perch("--view", "offcpu", "--format", "json", "true").stdout


def test_a_result_that_nobody_reads_is_a_failure():
    reader, writer = os.pipe()
    os.close(reader)
    done = run(PERCH, "--help", stdout=writer, restore_signals=False, check=False)
    os.close(writer)
    assert done.returncode == 1
