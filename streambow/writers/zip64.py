"""Writing a zip archive.

`zipfile` always takes its checksums from zlib, where they cost more than the writing does.
"""

import struct
from collections.abc import Iterable
from typing import IO, Any

from zlib_ng import zlib_ng

_ZIP64_VERSION, _STORED, _DEFLATED = 45, 0, 8
_FIRST_DATE = 1 << 5 | 1  # 1 January 1980, so that equal rows give equal files
_SEE_ZIP64 = 0xFFFFFFFF
_LOCAL_HEADER_SIZE = 30 + 20  # the fixed fields, and the two 64-bit sizes


class ZipWriter:
    """Writes to the start of a file that can seek."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, 0
        self._headers: dict[int, bytes] = {}  # by offset; they are known only after the data
        self._directory: list[bytes] = []

    def add(self, name: str, chunks: Iterable[Any], deflate: bool = False) -> None:
        """`chunks` are contiguous buffers."""
        file, encoded = self._file, name.encode("ascii")
        offset = self._size
        start = end = offset + file.write(bytes(_LOCAL_HEADER_SIZE + len(encoded)))
        # Level 1 has fixed codes, and leaves long runs six times as large.
        deflater = zlib_ng.compressobj(2, wbits=-15) if deflate else None
        checksum = size = 0
        for chunk in chunks:
            checksum, size = zlib_ng.crc32(chunk, checksum), size + memoryview(chunk).nbytes
            end += file.write(deflater.compress(chunk) if deflater else chunk)
        if deflater:
            end += file.write(deflater.flush())
        self._size = end
        method = _DEFLATED if deflate else _STORED
        common = struct.pack("<5H", _ZIP64_VERSION, 0, method, 0, _FIRST_DATE)
        common += struct.pack("<3IH", checksum, _SEE_ZIP64, _SEE_ZIP64, len(encoded))
        local = struct.pack("<2H2Q", 1, 16, size, end - start)
        self._headers[offset] = b"PK\3\4" + common + struct.pack("<H", len(local)) + encoded + local
        central = struct.pack("<2H3Q", 1, 24, size, end - start, offset)
        fields = struct.pack("<4H2I", len(central), 0, 0, 0, 0, _SEE_ZIP64)
        made_by = struct.pack("<H", _ZIP64_VERSION)
        self._directory.append(b"PK\1\2" + made_by + common + fields + encoded + central)

    def finish(self) -> None:
        start, count = self._size, len(self._directory)
        directory = b"".join(self._directory)
        size, versions = len(directory), (_ZIP64_VERSION, _ZIP64_VERSION)
        self._file.write(
            directory
            + struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, *versions, 0, 0, count, count, size, start)
            + struct.pack("<4sIQI", b"PK\6\7", 0, start + size, 1)
            + struct.pack("<4s4H2IH", b"PK\5\6", 0, 0, count, count, size, _SEE_ZIP64, 0)
        )
        for offset, header in self._headers.items():
            self._file.seek(offset)
            self._file.write(header)
