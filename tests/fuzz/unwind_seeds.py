"""Writes inputs for unwind_fuzz.c with each kind of frame. Usage: unwind_seeds.py DIRECTORY"""

import itertools
import struct
import sys
from pathlib import Path

TEXT, FUNCTION_SIZE, FUNCTIONS, REGISTERS, STACK = 0x1000, 32, 8, 33, 0x7000
SIGNAL, NO_PROLOGUE, GO = 1, 16, 32

# For each processor: perf's numbers of the frame pointer, stack pointer and pc; a call; CFI.
X86_CFI = [
    "0c0708 9001",  # no frame
    "0c0610 9001 8602",  # a frame pointer
    "0f0b 7708 8000 3f1a 3b2a 3324 22 9001",  # a PLT entry
    "0f03 7678 06 1006027600 9001",  # a realigned stack
    "0c0708 091005 140302 1603027708",  # registers and values
    "0c0708 0710",  # a root
]
ARM64_CFI = ["0c1f00", "0c1f10 9d02 9e01 2d", "0c1d10 9d02 9e01", "0c1f00 071e"]
I386_CFI = ["0c0404 8801", "0c0508 8801 8502", "0c0404 0708"]
PROCESSORS = [
    ((6, 7, 8), "9090ffd0", "48c7c00f0000000f05 0f054885c07c137401c3", X86_CFI, "Q"),
    ((29, 31, 32), "00003fd6", "681180d2010000d4 c0035fd6", ARM64_CFI, "Q"),
    ((6, 7, 8), "9090ffd0", "5589e5c3", I386_CFI, "I"),
]


def seed(processor: int, first: int, flags: int, records: int) -> bytes:
    (fp, sp, pc), call, idioms, programs, word = PROCESSORS[processor]
    out = struct.pack("<BQ", processor, (1 << REGISTERS) - 1)
    for program in programs + [""] * (FUNCTIONS - len(programs)):
        cfi = bytes.fromhex(program)
        out += bytes([flags, len(cfi)]) + cfi
    out += bytes.fromhex(call * 4 + idioms).ljust(FUNCTION_SIZE * 2, b"\0")[:FUNCTION_SIZE] * 7
    out += bytes.fromhex(call + idioms).ljust(FUNCTION_SIZE, b"\0")
    returns = [TEXT + (first + i) % FUNCTIONS * FUNCTION_SIZE + 4 for i in range(12)]
    values = [returns[1]] * REGISTERS
    values[fp], values[sp], values[pc] = STACK, STACK, returns[0]
    out += struct.pack(f"<{REGISTERS}QB{len(returns)}Q", *values, len(returns), *returns)
    for i, address in enumerate(returns[1:][:records]):
        out += struct.pack(f"<2{word}", STACK + 2 * struct.calcsize(word) * (i + 1), address)
    return out


choices = range(len(PROCESSORS)), range(FUNCTIONS), (0, SIGNAL, NO_PROLOGUE, GO), (1, 11)
for number, choice in enumerate(itertools.product(*choices)):
    (Path(sys.argv[1]) / f"seed-{number}").write_bytes(seed(*choice))

# An .eh_frame and a .debug_frame, each with one CIE and one FDE.
SECTIONS = [
    "14000000 00000000 01 7a5200 01 78 10 01 03 0c0708 9001 0000"
    "14000000 1c000000 00100000 20000000 00 41 0e10 0a 8602 0b",
    "10000000 ffffffff 03 00 01 78 10 0c0708 9001 0000"
    "18000000 00000000 0010000000000000 2000000000000000 41 0e10 00",
]
for number, section in enumerate(SECTIONS):
    (Path(sys.argv[1]) / f"section-{number}").write_bytes(bytes.fromhex(section))
