"""Integer hashes and checksums."""

import hashlib
import zlib

import numpy as np

from harness.case import Case, Expect, Setup
from harness.job import Launch, result, source


def sha1(setup: Setup) -> Case:
    """SHA-1 of 32-byte messages, with the schedule in a private array."""
    n = setup.pick(201, 200_001)
    words, out = setup.bits((n, 8), np.uint32), result((n, 5), np.uint32)
    launch = Launch("sha1", (n,), (64,), [source(words), out, np.uint32(n)])
    digests = b"".join(hashlib.sha1(row.tobytes()).digest() for row in words.astype(">u4"))
    return Case([launch], [Expect(out, np.frombuffer(digests, ">u4"))])


def mix64(setup: Setup) -> Case:
    """Rounds of a 64-bit multiply-and-shift hash."""
    n, rounds = setup.pick((1001, 8), (500_001, 32))
    keys, out = setup.bits(n, np.uint64), result(n, np.uint64)
    launch = Launch("mix64", (n,), (256,), [source(keys), out, np.int32(rounds), np.uint32(n)])
    value = keys.copy()
    for _ in range(rounds):
        value += np.uint64(0x9E3779B97F4A7C15)
        value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        value ^= value >> np.uint64(31)
    return Case([launch], [Expect(out, value)])


def crc32(setup: Setup) -> Case:
    """The CRC of each record, a byte at a time from a table in constant memory."""
    n, length = setup.pick((201, 37), (100_001, 64))
    records, out = setup.bits((n, length), np.uint8), result(n, np.uint32)
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1 ^ (table & 1) * 0xEDB88320).astype(np.uint32)
    launch = Launch(
        "crc32", (n,), (64,), [source(records), source(table), out, np.uint32(length), np.uint32(n)]
    )
    return Case([launch], [Expect(out, np.array([zlib.crc32(row.tobytes()) for row in records]))])


CASES = sha1, mix64, crc32
