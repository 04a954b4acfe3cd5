"""Input that is cut, corrupt, hostile or something else gets an answer, and never a crash."""

import gzip
import json
import os
import random
import re
import resource
import signal
import struct
import sys
import time
from pathlib import Path

import perfdata
import pytest
from perfdata import Recording, varied
from support import PERCH, perch, perch_json, run, started

# The sanitizers reserve terabytes.
CAPPED = b"__asan_init" not in PERCH.read_bytes()


def cap_memory():
    if CAPPED:
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def attempt(data, *argv):
    Path("perf.data").write_bytes(data)
    done = perch(*argv, check=False, preexec_fn=cap_memory, timeout=60)
    assert done.returncode in (0, 1) and not re.search("Sanitizer|runtime error", done.stderr)
    assert done.returncode == 0 or done.stderr.startswith("perch: ")
    assert "out of memory" not in done.stderr
    return done


def numbered(count, **options):
    recording = Recording()
    recording.event("cycles", **options)
    for number in range(count):
        recording.sample(time=1 + number, raw=bytes(4000))
    return recording


@pytest.mark.parametrize("data, description", [
    (b"", "is empty"),
    (b"main;work 12\n" * 9, "is a text file"),
    (b"\x7fELF" + bytes(100), "is an ELF file"),
    (bytes(100), "not a perf.data recording"),
    (b"PERFIL", "cut short inside its header"),
    (varied().file_bytes()[:60], "cut short inside its header"),
    (varied().pipe_bytes()[:40], "describes no event"),
    (gzip.compress(b"some text, and no recording\n"), "once decompressed, it is a text file"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_other_things_are_named(data, description):
    done = attempt(data, "info")
    assert done.returncode == 1 and description in done.stderr


def test_a_directory_and_a_missing_file_are_named():
    assert "is a directory" in perch("info", "-i", ".", check=False).stderr
    assert "perch record" in perch("info", check=False).stderr


@pytest.mark.parametrize("form", ["file_bytes", "pipe_bytes"])
def test_a_cut_file_gives_every_whole_record(form):
    recording = numbered(20)
    data, size = getattr(recording, form)(), len(recording.records[0])
    start = data.index(recording.records[0])
    for cut in (1, size - 1, size + 8, 20 * size - 1):
        done = attempt(data[:start + cut], "info", "--format", "json")
        info = json.loads(done.stdout)
        assert (info["samples"], info["complete"]) == (cut // size, False)
        assert "warning" in done.stderr and "cut short" in done.stderr


@pytest.mark.parametrize("data", [
    numbered(20).file_bytes()[:-1], numbered(20).file_bytes(finished=False),
    gzip.compress(numbered(20).file_bytes())[:-4],
], ids=["features", "unfinished", "gzip"])
def test_damage_after_the_records_loses_none(data):
    info = json.loads(attempt(data, "info", "--format", "json").stdout)
    assert (info["samples"], info["complete"], info["events"][0]["name"]) == (20, False, "cycles")


def test_a_recording_of_nothing_is_complete():
    numbered(0).write()
    info = perch_json("info")
    assert (info["samples"], info["complete"], info["hostname"]) == (0, True, "builder")


def test_reading_resumes_at_the_next_round():
    recording = numbered(3)
    recording.records.insert(1, bytes(21))
    recording.round()
    recording.sample(time=9)
    done = attempt(recording.file_bytes(), "script", "--ns", "-F", "time")
    assert done.stdout.split() == ["0.000000001:", "0.000000009:"] and "damaged" in done.stderr


def test_console_text_in_a_pipe_is_ignored():
    recording = numbered(2)
    recording.records.insert(1, b"[ perf record: Woken up 1 times to write data ]\n")
    recording.records.append(b"[ perf record: Ca")
    info = json.loads(attempt(recording.pipe_bytes(), "info", "--format=json").stdout)
    assert (info["samples"], info["complete"]) == (2, True)


def test_perf_record_while_it_runs_and_once_killed():
    spin = ("import os, time\nparent = os.getppid()\n"
            "while os.getppid() == parent and time.process_time() < 10: pass")
    with started("perf", "record", "--no-bpf-event", "-N", "-o", "perf.data", "-e", "cpu-clock:u",
                 "-m", "8", "--", sys.executable, "-c", spin) as perf:
        while not os.path.exists("perf.data") or os.path.getsize("perf.data") < 20000:
            assert perf.poll() is None
            time.sleep(0.02)
        running = perch_json("info")
        perf.send_signal(signal.SIGKILL)
    killed = perch_json("info")
    assert killed["samples"] >= running["samples"] > 100
    assert not running["complete"] and not killed["complete"]


@pytest.mark.parametrize("rounds", [False, True])
def test_a_file_that_shrinks_while_it_is_read(rounds):
    recording = numbered(1, fields=perfdata.USUAL | perfdata.RAW)
    if rounds:
        recording.round()
    recording.records *= 8000
    recording.write()
    with started(PERCH, "script", "--format", "json") as script:
        script.stdout.read(1)  # It now waits for us to read on.
        os.truncate("perf.data", 1000)
        output, warnings = script.communicate()
    assert script.returncode == 0 and 0 < output.count("\n") < 8000
    assert "while it was read" in warnings


def corrupt(data, seeded):
    data = bytearray(data)
    for _ in range(seeded.choice([1, 2, 8])):
        place = seeded.randrange(8, len(data) - 8)
        if seeded.random() < 0.5:
            data[place] = seeded.randrange(256)
        else:
            extreme = seeded.choice([0, 2**16 - 1, 2**31, 2**32 - 1, 2**40, 2**63, 2**64 - 1])
            struct.pack_into("<Q", data, place & ~3, extreme)
    return bytes(data[:seeded.randrange(len(data))] if seeded.random() < 0.2 else data)


@pytest.mark.parametrize("kind", ["file", "pipe", "big-endian", "compressed", "simpleperf"])
def test_seeded_corruption(kind):
    recording = perfdata.from_simpleperf() if kind == "simpleperf" else varied(
        order=">" if kind == "big-endian" else "<")
    if kind == "compressed":
        recording.compress(83, 100)
    data = recording.pipe_bytes() if kind == "pipe" else recording.file_bytes()
    seeded = random.Random(kind)
    commands = [["info"], ["report"], ["script", "-F+uregs,+brstacksym", "--show-mmap-events"]]
    results = [attempt(corrupt(data, seeded), *commands[i % 3]).returncode for i in range(60)]
    assert 0 in results


def run_of_bytes(byte, size):
    """A zstd frame of blocks that each repeat one byte 128 KiB times."""
    block = struct.pack("<I", 128 << 10 << 3 | 2)[:3] + byte
    return b"\x28\xb5\x2f\xfd\x00\x58" + block * (size >> 17) + b"\x01\x00\x00"


def test_decompression_bombs_are_refused():
    recording, bomb = numbered(1), run_of_bytes(b"\xff", 64 << 30)
    whole = attempt(perfdata.zstd(recording.pipe_bytes()) + bomb, "info")
    for start in range(0, len(bomb), 60000):
        recording.add(81, bomb[start:start + 60000])
    for done in (whole, attempt(recording.file_bytes(), "info")):
        assert done.returncode == 1 and "limit" in done.stderr


def test_too_many_events_are_refused():
    recording = Recording(attr_size=64)
    for _ in range(16385):
        recording.event()
    assert "limit of 16384 events" in attempt(recording.pipe_bytes(), "info").stderr


@pytest.mark.parametrize("print_format", [
    '"%d", 1 / REC->args[1] - 0xabc', '"%d", REC->delta % 0', '"%lx", REC->args[99999999]',
    '"%s", __print_hex(REC->comm, REC->args[1])', '"%999999999d", REC->delta', '"%n", REC->delta',
    '"%d", ' + "(" * 50000 + "1" + ")" * 50000, '"%d", REC->', '"%s %s", REC->comm', '"',
    '"%lx", REC->delta ? 1 : REC->args[1]',
], ids=lambda text: text[:30])
def test_an_unsafe_print_format_falls_back_to_the_fields(print_format):
    recording = Recording()
    recording.tracepoint("demo:step", perfdata.TRACE_FIELDS, print_format)
    recording.sample(raw=perfdata.trace_bytes(recording))
    recording.sample(raw=perfdata.trace_bytes(recording)[:16], time=2)
    done = attempt(recording.file_bytes(), "script", "-F", "trace")
    whole, short = done.stdout.splitlines()
    assert whole.startswith("comm=worker delta=-3 path=/tmp/x args=06") and done.stderr == ""
    assert short.endswith("path=? args=?")


def test_mappings_of_a_fifo_or_a_device_do_not_block():
    os.mkfifo("fifo")
    recording = numbered(0)
    for number, path in enumerate([Path("fifo").resolve(), "/dev/random", "/dev/stdin", "/"], 1):
        recording.mmap(path, number << 12, 0x1000)
        recording.sample(number << 12, time=number)
    done = attempt(recording.file_bytes(), "script", "-F", "+srcline")
    assert done.stdout.count("[unknown]") == 4
    assert perch_json("report", timeout=60)["stacks"]["total"] == 4


@pytest.mark.parametrize("command", [
    ["info"], ["info", "--format=json"], ["report"], ["script", "--format=json"],
    ["script", "--header", "--show-task-events", "--show-mmap-events", "-F", "+srcline"],
], ids=" ".join)
def test_control_characters_are_escaped(command):
    hostile = "\x1b[2J\r\x07\x9b\udc9b"
    recording = Recording()
    recording.features[3] = recording.text(hostile)
    recording.tracepoint("demo:step", perfdata.TRACE_FIELDS, perfdata.TRACE_PRINT).name = hostile
    recording.comm(hostile)
    recording.mmap(f"/no/{hostile}", 0x1000, 0x1000)
    recording.sample(raw=perfdata.trace_bytes(recording).replace(b"worker", b"\x1b[2J\r\x07"))
    recording.write()
    done = run(PERCH, *command, text=False)
    assert b"[2J" in done.stdout and not re.search(b"[\x1b\r\x07\x9b]", done.stdout + done.stderr)
