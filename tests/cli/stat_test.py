"""perch stat, on programs whose counts are known."""

import csv
import io
import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from support import PERCH, needs_root, perch, perch_json, program, run, started

both_users = pytest.mark.parametrize("ordinary", [False, True], ids=["own", "ordinary"])
needs_two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
needs_uprobes = pytest.mark.skipif(
    os.geteuid() != 0 or not Path("/sys/bus/event_source/devices/uprobe").exists(),
    reason="needs root and uprobes",
)


def counted():
    return program("counted.c")


def values(result):
    return {event["name"]: event["value"] for event in result["events"]}


def stat(*argv, **options):
    return values(perch_json("stat", *argv, **options))


def stat_running(events, work, times, *options, ordinary=False):
    """Attaches to the program, and lets it work once the first interval shows that perch counts."""
    with started(counted(), work, times, "wait", stdin=subprocess.PIPE, ordinary=ordinary) as busy:
        busy.stdout.readline()
        argv = ["stat", "--format", "json", "-I", 20, "-e", events, "-p", busy.pid, *options]
        with started(PERCH, *argv, ordinary=ordinary) as counting:
            intervals = [json.loads(counting.stderr.readline())]
            busy.communicate("\n")
            intervals += map(json.loads, counting.stderr)
            assert (busy.returncode, counting.wait()) == (0, 0)
    return intervals


def total(intervals):
    return sum(interval["events"][0]["value"] for interval in intervals)


@both_users
def test_default_events_go_to_stderr_with_derived_figures(ordinary):
    done = perch("stat", "--", "echo", "hello", ordinary=ordinary)
    assert done.stdout == "hello\n"
    for word in ["task-clock", "CPUs utilized", "context-switches", "page-faults", "elapsed"]:
        assert word in done.stderr


@both_users
def test_what_cannot_be_counted_is_null_and_says_why(ordinary):
    events = "task-clock,cycles,sched:sched_switch,ftrace:function/filter=vfs_statfs/"
    for event in perch_json("stat", "-e", events, "--", "true", ordinary=ordinary)["events"]:
        is_counted = event["status"] in ("counted", "scaled")
        assert (event["value"] is not None) == is_counted
        assert is_counted or "; " in event["reason"]


@needs_root
def test_nothing_permitted_is_a_failure():
    done = perch("stat", "-e", "faults:k", "--", "touch", "ran", ordinary=True, check=False)
    if done.returncode == 0:
        pytest.skip("perf_event_paranoid lets ordinary users observe the kernel")
    assert done.returncode == 1 and "perf_event_paranoid" in done.stderr
    assert not Path("ran").exists()


def test_page_faults_agree_with_perf():
    command = [counted(), "touch", 2000]
    ours = stat("-e", "page-faults", "--", *command)["page-faults"]
    theirs = run("perf", "stat", "-x,", "-e", "page-faults", "--", *command).stderr
    assert 6000 <= ours == pytest.approx(int(theirs.split(",")[0]), rel=0.03)


@both_users
def test_context_switches_are_true(ordinary):
    assert 580 <= stat("-e", "cs", "--", counted(), "sleep", 200, ordinary=ordinary)["cs"] < 900
    assert 580 <= total(stat_running("cs", "sleep", 200, ordinary=ordinary)) < 900


@needs_two_cpus
@both_users
def test_migrations_are_true(ordinary):
    counts = stat("-e", "migrations", "--", counted(), "move", 50, ordinary=ordinary)
    assert 147 <= counts["migrations"] < 180
    assert 147 <= total(stat_running("migrations", "move", 50, ordinary=ordinary)) < 180


@both_users
def test_per_thread_names_every_task(ordinary):
    command = ["--", counted(), "touch", 500]
    result = perch_json("stat", "--per-thread", "-e", "faults,cs", *command, ordinary=ordinary)
    faults = {thread["comm"]: values(thread)["faults"] for thread in result["threads"]}
    assert set(faults) == {"counted", "early", "late", "child"}
    assert all(500 <= faults[name] < 560 for name in ("early", "late", "child"))
    for name, value in values(result).items():
        assert value == sum(values(thread)[name] for thread in result["threads"])


@needs_two_cpus
@both_users
def test_per_cpu_adds_up(ordinary):
    command = ["--", counted(), "move", 20]
    result = perch_json("stat", "-A", "-e", "migrations", *command, ordinary=ordinary)
    moves = sorted(values(cpu)["migrations"] for cpu in result["cpus"])
    assert moves[-2] >= 27 and sum(moves) == values(result)["migrations"]


def test_repeats_give_a_mean_and_its_spread():
    script = f"echo >> runs; exec {counted()} touch $(($(wc -l < runs) * 1000))"
    result = perch_json("stat", "-r", 3, "-e", "faults", "--", "sh", "-c", script)
    event = result["events"][0]
    assert result["runs"] == 3 and 6000 <= event["value"] < 6600
    assert event["spread"] == pytest.approx(3000 / 3**0.5 / event["value"], rel=0.03)


def test_intervals_add_up():
    intervals = stat_running("faults", "touch", 1000)
    assert 3000 <= total(intervals) < 3200
    assert sum(interval["elapsed_ns"] for interval in intervals) == intervals[-1]["time_ns"]


def test_separated_fields_are_those_of_perf():
    command = ["stat", "-x;", "-r", 2, "-e", "task-clock,faults:u", "--", "true"]
    ours = [line.split(";") for line in perch(*command).stderr.splitlines()]
    theirs = [line.split(";") for line in run("perf", *command).stderr.splitlines()]
    assert [(len(row), row[1]) for row in ours] == [(len(row), row[1]) for row in theirs]
    assert ours[1][2] == "faults:u" and int(ours[1][0]) > 0


def test_csv_keeps_a_hostile_name_as_text():
    events = "faults/name='=1+1,\x1b[2J'/"
    text = perch("stat", "--format", "csv", "-e", events, "--", "true").stderr
    (row,) = csv.DictReader(io.StringIO(text))
    assert row["name"] == "'=1+1,\\x1b[2J" and int(row["value"]) > 0


def test_exit_status_is_the_commands():
    assert perch("stat", "--", "sh", "-c", "exit 7", check=False).returncode == 7
    assert perch("stat", "--", "no-such-program", check=False).returncode == 127


def test_a_signal_ends_the_run_with_its_counts():
    with started("sleep", 60) as idle:
        with started(PERCH, "stat", "-x,", "-I", 10, "-e", "faults", "-p", idle.pid) as counting:
            counting.stderr.readline()
            counting.send_signal(signal.SIGINT)
            assert "faults" in counting.stderr.read() and counting.wait() == 0
        assert idle.poll() is None


@pytest.mark.parametrize(
    "argv, part",
    [
        (["-e", "cylces"], "did you mean 'cycles'"),
        (["-r", 0], "from 1"),
        (["-I", 0], "at least 1 ms"),
        (["-r", 2, "-I", 10], "cannot average"),
        (["--per-thread", "-A"], "choose one"),
        (["-x,", "--format", "json"], "format of its own"),
    ],
)
def test_bad_usage_runs_nothing(argv, part):
    done = perch("stat", *argv, "--", "touch", "ran", check=False)
    assert done.returncode == 2 and part in done.stderr and not Path("ran").exists()


@needs_root
def test_a_tracepoint_takes_a_filter():
    event = "syscalls:sys_enter_munmap/filter='{}',name=unmaps/"
    assert stat("-e", event.format("len == 1"), "--", counted(), "touch", 40) == {"unmaps": 120}
    done = perch("stat", "-e", event.format("size == 1"), "--", "true", check=False)
    assert done.returncode == 2 and "addr, len" in done.stderr


@needs_root
def test_a_filter_as_an_option():
    event = ["-e", "syscalls:sys_enter_munmap"]
    argv = [*event, "--filter", "len == 1", *event, "--filter", "len == 2", "-e", "cs"]
    assert list(stat(*argv, "--", counted(), "touch", 40).values())[:2] == [120, 0]


def test_one_mode_for_all_events():
    result = stat("--all-user", "-e", "{page-faults,minor-faults},task-clock", "--", "true")
    assert list(result) == ["page-faults:u", "minor-faults:u", "task-clock:u"]
    assert all(name.endswith(":u") for name in stat("--all-user", "-d", "--", "true"))


def test_i_leaves_out_children():
    argv = "-e", "page-faults", "--", "sh", "-c", "for i in 1 2 3 4 5 6 7 8; do env true; done"
    assert 2 * stat("-i", *argv)["page-faults"] < stat(*argv)["page-faults"]


@pytest.mark.parametrize(
    "argv, part",
    [
        (["--all-user", "--all-kernel"], "exclude each other"),
        (["--all-user", "-e", "cycles:k"], "plain event names"),
        (["-e", "cs,faults", "--filter", "a"], "an -e of its own"),
        (["-e", "duration_time"], "elapsed"),
    ],
)
def test_a_habit_from_perf_that_is_refused_gets_a_way_out(argv, part):
    done = perch("stat", *argv, "--", "true", check=False)
    assert done.returncode == 2 and part in done.stderr


@needs_uprobes
def test_probes_count_threads_and_children_exactly():
    path = counted()
    events = f"{{uprobe:{path}:visit,faults}},uretprobe:{path}:visit,usdt:{path}:counted:visited"
    result = perch_json("stat", "-e", events, "--", path, "call", 100)
    calls, faults, returns, markers = (event["value"] for event in result["events"])
    assert (calls, returns, markers) == (300, 300, 600) and faults > 0
    assert total(stat_running(f"uprobe:{path}:visit", "call", 100)) == 300


@needs_uprobes
@pytest.mark.parametrize(
    "name, part",
    [("nothing", "no function"), ("only_inlined", "only inlined"), ("visits", "not a function")],
)
def test_a_name_that_cannot_be_probed_says_why(name, part):
    done = perch("stat", "-e", f"uprobe:{counted()}:{name}", "--", "true", check=False)
    assert done.returncode != 0 and part in done.stderr


@needs_uprobes
def test_a_library_is_found_by_name_and_an_ifunc_refused():
    event = "uprobe:libc.so.6:munmap"
    assert stat("-e", event, "--", counted(), "touch", 20)[event] == 60
    done = perch("stat", "-e", "uprobe:libc.so.6:memcpy", "--", "true", check=False)
    assert done.returncode == 1 and "ifunc" in done.stderr


@needs_uprobes
def test_overloads_are_ambiguous_until_one_is_chosen():
    Path("two.cpp").write_text(
        "int f(int a, char *) { return a; }\nint f(long) { return 0; }\n"
        "int main() { return f(0, 0) + f(0, 0) + f(0L); }\n"
    )
    run("c++", "-g", "two.cpp", "-o", "two")
    done = perch("stat", "-e", "uprobe:./two:f", "--", "./two", check=False)
    assert done.returncode == 2 and "ambiguous" in done.stderr and "_Z1fl" in done.stderr
    counts = stat("-e", "uprobe:./two:f(int, char*),uprobe:./two:_Z1fl", "--", "./two")
    assert list(counts.values()) == [2, 1]


def test_the_exit_status_survives_an_ignored_sigchld():
    argv = ["env", "--ignore-signal=CHLD", PERCH, "stat", "--", "sh", "-c", "exit 3"]
    assert subprocess.run(argv, capture_output=True, check=False).returncode == 3
