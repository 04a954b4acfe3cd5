"""Writes a seed for each reader of jit_fuzz.c into the directory given."""

import struct
import sys
from pathlib import Path


def jitdump_record(kind, time, body):
    return struct.pack("<IIQ", kind, 16 + len(body), time) + body


PERF_MAP = b"1000 40 first\n0x1020 0x200 second with spaces\r\n1100 10 last"
JITDUMP = (
    struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 1, 0, 0)
    + jitdump_record(2, 1, struct.pack("<3Q2I", 0x1000, 1, 0x1010, 7, 0) + b"a.js\0")
    + jitdump_record(0, 2, struct.pack("<2I4Q", 1, 1, 0x1000, 0x1000, 0x40, 5) + b"f\0code")
    + jitdump_record(1, 3, struct.pack("<2I5Q", 1, 1, 0x1100, 0x1000, 0x1100, 0x40, 5))
)
KALLSYMS = b"0 A zero\n1000 T _text\n1000 t alias\n1100 W weak\n1200 t open\t[ext4]\n"
STORED_NAMES = (
    b"\x01\x01\0ab\0inode 0 [a]\0\0"
    b"\x02\x80\x40\x40_Z1fv\0\x02\x80\x01\x40\0\x00"  # a function, and stripped code
    b"\x03\x80\x20\x80\x20\x7f\x04\x80\x40\x40lock\0"  # a segment and a variable
    b"\x05a.c\0\x05inner\0\x06\x00\x02\x01\x09\x07\xff\x40\x01\x01\x06"  # an inlined line
    b"\x01\0\0jit 0\0\0\x05a.js\0\x08\x80\x40\x40f\0\x01\x00\x01\x00\x07\x03"
)
NAME = b"_ZNSt6vectorIiSaIiEE9push_backERKi@@GLIBCXX_3.4"

for reader, seed in enumerate([PERF_MAP, JITDUMP, KALLSYMS, STORED_NAMES, NAME]):
    Path(sys.argv[1], f"seed-{reader}").write_bytes(bytes([reader]) + seed)
