"""A file to import, which may be compressed."""

import gzip
import io
import os
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import IO, cast

from ledger.errors import InvalidInput
from ledger.extras import extra
from ledger.files import FilePath, decoding, opening

LARGEST_FILE = 10_000_000_000  # unpacked

_PIECE = 1 << 20
_GZIP, _ZSTANDARD, _ZIP, _PARQUET = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\3\4", b"PAR1"
_ZSTANDARD_IN_A_ZIP = 93


def _zstandard() -> tuple[ModuleType, ModuleType]:
    """The codec, and a `zipfile` that knows it."""
    with extra("zstd", "Reading Zstandard"):
        if sys.version_info >= (3, 14):
            from compression import zstd

            return zstd, zipfile
        else:
            from backports import zstd
            from backports.zstd import zipfile as with_zstd

            return zstd, with_zstd


class Source:
    def __init__(self, path: FilePath, encoding: str, may_be_utf8: bool = False) -> None:
        """Where one `encoding` is given for several files, each `may_be_utf8` all the same."""
        self.path, self._encoding = os.fspath(path), encoding
        self.notices: list[str] = []  # what it may lack, or what of it was not read
        with self._unpacked() as file:
            self._start = file.read(65536)
            self._is_packed = not isinstance(file, io.BufferedReader)
            self.size = len(self._start) if self._is_packed else os.fstat(file.fileno()).st_size
            while self._is_packed and self.size <= LARGEST_FILE and (piece := file.read(_PIECE)):
                self.size += len(piece)
        self.holds(self.size)
        self.is_zip, self.is_parquet = self._start.startswith(_ZIP), self._start.startswith(_PARQUET)
        self.unit = "row" if self.is_zip or self.is_parquet else "line"
        if self._start.startswith((b"\xff\xfe", b"\xfe\xff")) and not self._start.startswith(b"\xff\xfe\0\0"):
            self._encoding = "utf-16"
        elif self._start.startswith(b"\xef\xbb\xbf") or (may_be_utf8 and self._is_utf8()):
            self._encoding = "utf-8"

    @property
    def expected_size(self) -> int:
        """Of its rows as text. These two kinds of file are packed within."""
        return self.size * (50 if self.is_zip or self.is_parquet else 1)

    def holds(self, size: int, limit: int | None = None) -> None:
        """Note how large its contents turn out to be."""
        if size > (limit := limit or LARGEST_FILE):
            raise InvalidInput(f"{self.path} holds more than the limit of {limit:,} bytes. Split it between runs.")
        self.size = size

    def _is_utf8(self) -> bool:
        if (
            self._encoding == "utf-8" or b"\0" in self._start or b"\x1b" in self._start
        ):  # UTF-16 and ISO-2022 would pass
            return False
        with self._unpacked() as file, io.TextIOWrapper(file, "utf-8") as text:
            try:
                while text.read(_PIECE):
                    pass
            except UnicodeError:
                return False
        return True

    @contextmanager
    def _unpacked(self) -> Iterator[IO[bytes]]:
        with opening(self.path) as file:
            if not file.seekable():
                raise InvalidInput(f"{self.path} is a pipe. Save it to a file first.")
            mark = file.read(4)
            file.seek(0)
            codec = gzip if mark.startswith(_GZIP) else _zstandard()[0] if mark == _ZSTANDARD else None
            try:
                yield cast(IO[bytes], codec.open(file)) if codec else file
            except (EOFError, zlib.error, gzip.BadGzipFile, getattr(codec, "ZstdError", EOFError)) as error:
                raise self.damaged(error) from None

    def fault(self, number: int, problem: object) -> InvalidInput:
        return InvalidInput(f"{self.path}, {self.unit} {number}: {problem}")

    def damaged(self, error: BaseException) -> InvalidInput:
        return InvalidInput(f"{self.path} is damaged or cut off ({str(error)[:200]}). Save it again.")

    @property
    def start(self) -> str:
        """Its first characters, to tell what it is. Those of a zip hold the name of its first entry."""
        with decoding(self.path, io.BytesIO(self._start), self._encoding, errors="replace") as text:
            return text.read().lstrip("\ufeff").lstrip()

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        with self._unpacked() as file, decoding(self.path, file, self._encoding) as text:
            if "\0" in self.start[:4]:
                raise UnicodeError
            yield text

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """For a format that is read from its end."""
        with self._unpacked() as file, ExitStack() as stack:
            if self._is_packed:
                shutil.copyfileobj(file, file := stack.enter_context(tempfile.TemporaryFile()))
            yield file

    @contextmanager
    def archive(self) -> Iterator[zipfile.ZipFile]:
        with self.binary() as file:
            faults: tuple[type[Exception], ...] = (zipfile.BadZipFile, NotImplementedError, RuntimeError)
            try:
                archive = zipfile.ZipFile(file)
                if any(entry.compress_type == _ZSTANDARD_IN_A_ZIP for entry in archive.infolist()):
                    codec, zips = _zstandard()
                    faults += (codec.ZstdError, zips.BadZipFile)
                    archive = zips.ZipFile(file)
                self.holds(sum(entry.file_size for entry in archive.infolist()))
                yield archive
            except faults as error:
                raise self.damaged(error) from None
