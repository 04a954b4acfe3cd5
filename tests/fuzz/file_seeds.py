"""Writes seeds for file_fuzz into the directory that is named."""

import gzip
import lzma
import sys
from pathlib import Path

import perfdata

PRINT_FORMATS = [
    '"%s %s", __print_hex(REC->args, 16), __print_symbolic(REC->delta, { -3, "x" }, { -1, NULL })',
    '"%ps %pS %pI4 %c %#06x%%", (void *)REC->args[0], REC->args[1], REC->comm, 65, ~REC->delta % 7',
    '"%.*s %s", REC->delta, REC->comm, '
    "__print_hex(__get_dynamic_array(path), __get_dynamic_array_len(path))",
]


def with_deferred_callchains():
    recording = perfdata.Recording()
    recording.event(fields=perfdata.USUAL | perfdata.CALLCHAIN, read_format=perfdata.FORMAT_LOST)
    for cookie in (1, 2):
        recording.sample(time=cookie, callchain=[perfdata.CONTEXT_DEFERRED, cookie])
    recording.deferred_callchain(1, [0x1000, 0x2000], time=3)
    recording.lost_samples(3)
    recording.records.append(recording.record(71, recording.words(8, 0, 0, 0, 0)) + bytes(8))
    return recording


def seeds():
    for order in "<>":
        recording = perfdata.varied(order=order)
        yield from (recording.file_bytes(), recording.file_bytes(False), recording.pipe_bytes())
    for kind in (81, 83):
        recording = perfdata.varied()
        recording.compress(kind, 100)
        yield recording.pipe_bytes()
    for compress in (gzip.compress, lzma.compress, perfdata.zstd):
        yield compress(perfdata.varied().file_bytes())
    for print_format in [perfdata.TRACE_PRINT, *PRINT_FORMATS]:
        recording = perfdata.Recording()
        recording.tracepoint("demo:step", perfdata.TRACE_FIELDS, print_format)
        recording.sample(raw=perfdata.trace_bytes(recording))
        yield recording.pipe_bytes()
    yield perfdata.from_simpleperf().pipe_bytes()
    yield with_deferred_callchains().pipe_bytes()


if __name__ == "__main__":
    for number, seed in enumerate(seeds()):
        Path(sys.argv[1], f"seed-{number}").write_bytes(seed)
