"""Builds perf.data, for the kinds of recording that this machine cannot make.

    recording = Recording(order=">")
    recording.event("cycles")
    recording.comm("demo", pid=7)
    recording.sample(ip=0x1000, pid=7, time=5, callchain=[CONTEXT_USER, 0x1000])
    recording.write("perf.data")
"""

import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD

UNKNOWN, KERNEL, USER, HYPERVISOR, GUEST_KERNEL, GUEST_USER = range(6)
CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_DEFERRED = (2**64 - n for n in (128, 512, 640))
HARDWARE, SOFTWARE, TRACEPOINT, CACHE = range(4)
FORMAT_TIMES, FORMAT_ID, FORMAT_GROUP, FORMAT_LOST = 3, 4, 8, 16
MAGIC = int.from_bytes(b"PERFILE2", "little")

COMMON_FIELDS = """\
\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;
\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;
\tfield:unsigned char common_preempt_count;\toffset:3;\tsize:1;\tsigned:0;
\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;
"""


@dataclass
class Event:
    name: str
    id: int
    type: int = HARDWARE
    config: int = 0
    fields: int = USUAL
    period: int = 1000
    read_format: int = 0
    registers: int = 0
    precise_ip: int = 0
    exclude_kernel: bool = False
    sample_id_all: bool = True


def padded(data, alignment=8):
    return data + bytes(-len(data) % alignment)


def terminated(text):
    return padded(text.encode(errors="surrogateescape") + b"\0")


def zstd(data):
    return subprocess.run(["zstd", "-q"], input=data, stdout=subprocess.PIPE, check=True).stdout


class Recording:
    def __init__(self, order="<", long_size=8, attr_size=128, old_magic=False):
        self.order, self.long_size = order, long_size
        self.attr_size, self.old_magic = attr_size, old_magic
        self.events, self.records, self.formats = [], [], []
        self.features = {3: self.text("builder"), 4: self.text("1.2.3"), 6: self.text("x86_64")}

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def text(self, text):
        return self.pack("I", len(terminated(text))) + terminated(text)

    def bits(self, *fields):
        """A word of bit-fields, each (offset, width, value), laid out as the writer's C would."""
        return sum(
            int(value) << (offset if self.order == "<" else 64 - offset - width)
            for offset, width, value in fields
        )

    def event(self, name=None, **options):
        self.events.append(Event(name, 100 + len(self.events), **options))
        return self.events[-1]

    def tracepoint(self, name, fields, print_format, **options):
        """Each field is (declaration, offset, size, signed)."""
        number = 300 + len(self.formats)
        system, short_name = name.split(":")
        lines = "".join(
            "\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format(*field) for field in fields
        )
        self.formats.append((system, f"name: {short_name}\nID: {number}\nformat:\n"
                             f"{COMMON_FIELDS}\n{lines}\nprint fmt: {print_format}\n"))
        return self.event(type=TRACEPOINT, config=number, fields=USUAL | RAW, period=1, **options)

    # Records

    def record(self, kind, body=b"", misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def add(self, kind, body=b"", misc=0):
        self.records.append(self.record(kind, body, misc))

    def add_with_trailer(self, kind, body, misc=0, pid=0, tid=None, time=0, cpu=0, event=None):
        event = event or self.events[0]
        parts = {
            TID: self.pack("ii", pid, pid if tid is None else tid),
            TIME: self.words(time),
            ID: self.words(event.id),
            STREAM_ID: self.words(event.id),
            CPU: self.pack("II", cpu, 0),
            IDENTIFIER: self.words(event.id),
        }
        trailer = b"".join(part for bit, part in parts.items() if event.fields & bit)
        self.add(kind, body + (trailer if event.sample_id_all else b""), misc)

    def comm(self, name, pid=1, tid=None, is_exec=False, **where):
        body = self.pack("ii", pid, tid or pid) + terminated(name)
        self.add_with_trailer(3, body, is_exec << 13, pid, tid, **where)

    def mmap(self, path, address, length, offset=0, pid=1, mode=USER, build_id=None, **where):
        identity = self.pack("B3x20s", len(build_id), build_id) if build_id else bytes(24)
        body = self.pack("iiQQQ", pid, pid, address, length, offset) + identity
        body += self.pack("II", 5, 2) + terminated(str(path))
        self.add_with_trailer(10, body, mode | bool(build_id) << 14, pid, **where)

    def fork(self, pid, parent, tid=None, kind=7, time=0, **where):
        body = self.pack("iiiiQ", pid, parent, tid or pid, parent, time)
        self.add_with_trailer(kind, body, 0, parent, time=time, **where)

    def exit(self, pid, parent, **options):
        self.fork(pid, parent, kind=4, **options)

    def switch(self, out, preempted=False, **where):
        self.add_with_trailer(14, b"", out << 13 | preempted << 14, **where)

    def lost(self, count, **where):
        self.add_with_trailer(2, self.words(self.events[0].id, count), **where)

    def lost_samples(self, count, **where):
        self.add_with_trailer(13, self.words(count), **where)

    def deferred_callchain(self, cookie, addresses, **where):
        self.add_with_trailer(22, self.words(cookie, len(addresses), *addresses), USER, **where)

    def round(self):
        self.add(68)

    def counters(self, event, values):
        """`values` are (event, count) pairs."""
        times = [2000, 1000] if event.read_format & FORMAT_TIMES else []
        items = [
            [count]
            + [member.id] * bool(event.read_format & FORMAT_ID)
            + [0] * bool(event.read_format & FORMAT_LOST)
            for member, count in values
        ]
        if event.read_format & FORMAT_GROUP:
            return self.words(len(items), *times, *sum(items, []))
        return self.words(items[0][0], *times, *items[0][1:])

    def branches(self, branches):
        """Each is (from, to, mispredicted, cycles)."""
        return self.words(len(branches)) + b"".join(
            self.words(source, target, self.bits((0, 1, miss), (1, 1, not miss), (4, 16, cycles)))
            for source, target, miss, cycles in branches
        )

    def sample(self, ip=0x1000, pid=1, tid=None, time=1, cpu=0, period=1000, mode=USER, exact=False,
               event=None, callchain=(), raw=b"", values=(), branches=(), registers=(), stack=b"",
               numbers=None):
        """`numbers` gives the fields that are one word, by their bits."""
        event = event or self.events[0]
        register_words = self.words(2, *registers) if registers else self.words(0)
        raw += bytes(-(len(raw) + 4) % 8)
        parts = [
            (IDENTIFIER, self.words(event.id)),
            (IP, self.words(ip)),
            (TID, self.pack("ii", pid, pid if tid is None else tid)),
            (TIME, self.words(time)),
            (ADDR, None),
            (ID, self.words(event.id)),
            (STREAM_ID, self.words(event.id)),
            (CPU, self.pack("II", cpu, 0)),
            (PERIOD, self.words(period)),
            (READ, values and self.counters(event, values)),
            (CALLCHAIN, self.words(len(callchain), *callchain)),
            (RAW, self.pack("I", len(raw)) + raw),
            (BRANCH_STACK, self.branches(branches)),
            (REGS_USER, register_words),
            (STACK_USER, stack and self.words(len(stack)) + stack + self.words(len(stack))),
            (WEIGHT, None), (WEIGHT_STRUCT, None), (DATA_SRC, None), (TRANSACTION, None),
            (REGS_INTR, register_words),
            (PHYS_ADDR, None), (CGROUP, None), (DATA_PAGE_SIZE, None), (CODE_PAGE_SIZE, None),
        ]
        body = b"".join(
            part or self.words((numbers or {}).get(bit, 0))
            for bit, part in parts if event.fields & bit
        )
        self.add(9, body, mode | exact << 14)

    def compress(self, kind=81, piece_size=1000):
        """Replaces the records by one zstd stream, cut into records at arbitrary places."""
        stream = zstd(b"".join(self.records))
        self.records = []
        for start in range(0, len(stream), piece_size):
            piece = stream[start:start + piece_size]
            self.add(kind, piece if kind == 81 else self.words(len(piece)) + padded(piece))

    # Containers

    def attr(self, event):
        flags = self.bits(
            (5, 1, event.exclude_kernel), (15, 2, event.precise_ip), (18, 1, event.sample_id_all)
        )
        attr = self.pack("II", event.type, self.attr_size)
        attr += self.words(event.config, event.period, event.fields, event.read_format, flags)
        attr += self.words(0, 0, 0, 0, event.registers, 0, event.registers)
        return attr.ljust(self.attr_size, b"\0")[:self.attr_size]

    def tracing_data(self):
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", self.long_size, 4096)
        data += b"header_page\0" + self.words(0) + b"header_event\0" + self.words(0)
        data += self.pack("II", 0, len(self.formats))
        for system, text in self.formats:
            data += system.encode() + b"\0" + self.pack("IQ", 1, len(text)) + text.encode("latin-1")
        return padded(data + self.pack("IIQ", 0, 0, 0))

    def all_features(self):
        features = dict(self.features)
        if any(event.name for event in self.events):
            features[12] = self.pack("II", len(self.events), self.attr_size) + b"".join(
                self.attr(event) + self.pack("I", 1) + self.text(event.name or "")
                + self.words(event.id)
                for event in self.events
            )
        if self.formats:
            features[1] = self.tracing_data()
        return dict(sorted(features.items()))

    def magic(self):
        return b"PERFFILE" if self.old_magic else self.words(MAGIC)

    def pipe_bytes(self):
        parts = [self.magic(), self.words(16)]
        parts += [self.record(64, self.attr(event) + self.words(event.id)) for event in self.events]
        for bit, body in self.all_features().items():
            if bit == 1:
                parts.append(self.record(66, self.pack("II", len(body), 0)) + body)
            else:
                parts.append(self.record(80, self.words(bit) + body))
        return b"".join(parts + self.records)

    def file_bytes(self, finished=True):
        """Unless it is finished, as `perf record` leaves it when it is killed."""
        features, data = self.all_features(), b"".join(self.records)
        ids = b"".join(self.words(event.id) for event in self.events)
        attrs = b"".join(
            self.attr(event) + self.words(104 + 8 * i, 8) for i, event in enumerate(self.events)
        )
        data_offset = 104 + len(ids) + len(attrs)
        width, mask = 8 * self.long_size, sum(1 << bit for bit in features)
        bitmap = b"".join(
            self.pack("Q" if width == 64 else "I", mask >> shift & 2**width - 1)
            for shift in range(0, 256, width)
        )
        header = self.magic() + self.words(104, self.attr_size + 16, 104 + len(ids), len(attrs))
        header += self.words(data_offset, len(data) * finished, 0, 0) + bitmap
        table, offset = b"", data_offset + len(data) + 16 * len(features)
        for body in features.values():
            table += self.words(offset, len(body))
            offset += len(body)
        return header + ids + attrs + data + (table + b"".join(features.values())) * finished

    def write(self, path="perf.data"):
        Path(path).write_bytes(self.file_bytes())
        return path

    def write_directory(self, path, files):
        """Each of `files` is a list of records, for a data.N beside this recording's own."""
        Path(path).mkdir()
        self.features[24] = self.words(1)
        self.write(Path(path, "data"))
        for number, records in enumerate(files):
            Path(path, f"data.{number}").write_bytes(b"".join(records))
        return path

    def take_records(self):
        records, self.records = self.records, []
        return records


def protobuf(*fields):
    """Each field is (id, an integer or bytes)."""

    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    return b"".join(
        number(key << 3) + number(value)
        if isinstance(value, int)
        else number(key << 3 | 2) + number(len(value)) + value
        for key, value in fields
    )


def from_simpleperf():
    """A sample in each of two missing binaries, whose names are stored in the old and new way."""
    recording = Recording()
    recording.event()
    old = b"/no/old.so\0" + struct.pack("<IQIQI", 2, 0x400, 1, 0x500, 16) + b"old_way\0"
    symbol = protobuf((1, 0x7100), (2, 16), (3, b"new_way"))
    new = protobuf((1, b"/no/new.so"), (2, 2), (3, 0x7000), (4, symbol), (6, protobuf((1, 0x3000))))
    recording.features[128] = struct.pack("<I", len(old)) + old
    recording.features[129] = b"event_type_info\0cpu-cycles,0,0\0simpleperf_version\0001.2\0"
    recording.features[132] = struct.pack("<I", len(new)) + new
    recording.add(32772, recording.record(32769, bytes(8)))
    recording.add(32773)
    recording.mmap("/no/old.so", 0x10000, 0x1000)
    recording.mmap("/no/new.so", 0x20000, 0x2000, 0x2000)
    recording.sample(0x10104, time=1)
    recording.sample(0x21104, time=2)
    return recording


TRACE_FIELDS = [
    ("char comm[8]", 8, 8, 0),
    ("int delta", 16, 4, 1),
    ("__data_loc char[] path", 20, 4, 0),
    ("unsigned long args[2]", 24, 16, 0),
]
TRACE_PRINT = (
    '"%s delta=%d half=%u %s arg=%lx %s", REC->comm, REC->delta, REC->args[0] / 2, '
    '__get_str(path), REC->args[1], (REC->args[0] & (1 << 1)) ? '
    '__print_flags(REC->args[0], "|", { 2, "A" }, '
    '{ (unsigned long)(1 << 2), "B" }) : "none"'
)
TRACE_TEXT = "worker delta=-3 half=3 /tmp/x arg=abc A|B"


def trace_bytes(recording):
    common = recording.pack("HBBi", 300, 0, 0, 7)
    return common + recording.pack("8siIQQ7s", b"worker", -3, 7 << 16 | 40, 6, 0xabc, b"/tmp/x")


def varied(**options):
    """A small recording with every sample field, and most kinds of record."""
    recording = Recording(**options)
    plain = recording.event("cycles:pp", fields=USUAL | CALLCHAIN, precise_ip=2)
    full = recording.event("everything", config=1, fields=2**25 - 1 & ~AUX & ~WEIGHT,
                           registers=0x180,
                           read_format=FORMAT_TIMES | FORMAT_ID | FORMAT_GROUP | FORMAT_LOST)
    trace = recording.tracepoint("demo:step", TRACE_FIELDS, TRACE_PRINT)
    recording.comm("parent", pid=7)
    recording.mmap("/no/such/program", 0x1000, 0x4000, pid=7, build_id=bytes(range(20)))
    recording.comm("worker", pid=7, tid=9)
    recording.fork(8, 7, time=10)
    recording.comm("child", pid=8, time=11)
    recording.mmap("/no/such/library", 0x8000, 0x1000, 0x2000, pid=8, time=12)
    recording.sample(0x8010, 8, time=30, cpu=1, exact=True,
                     callchain=[CONTEXT_USER, 0x8010, 0x1100])
    recording.sample(0x1020, 7, tid=9, time=20, event=full, values=[(full, 5), (plain, 6)],
                     raw=b"abcd", branches=[(0x1010, 0x1020, True, 300)],
                     registers=[0x7000, 0x1020], stack=bytes(16),
                     numbers={ADDR: 0xa0, WEIGHT_STRUCT: 9 << 32 | 77, DATA_SRC: 0x42,
                              PHYS_ADDR: 0xb0, DATA_PAGE_SIZE: 4096, CODE_PAGE_SIZE: 8192})
    recording.round()
    recording.switch(True, True, pid=7, time=35)
    recording.sample(2**64 - 0x1000, 7, time=40, mode=KERNEL, event=trace,
                     raw=trace_bytes(recording))
    recording.lost(4, time=45)
    recording.exit(8, 7, time=50)
    recording.round()
    return recording
