"""The text of a plain or gzipped file, as a stream."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from vecsim.errors import InputError

MAX_GZIP_RATIO = 250  # traffic packs 5 to 20 times
GZIP_ALLOWANCE = 1_000_000
MAX_LINE_LENGTH = 1_000_000
BATCH = 50_000
_BLOCK = 1 << 16
_Item = TypeVar("_Item")


class CutOffError(InputError):
    """The file ends mid-write. Readers deliver what is whole before they raise this."""

    def __init__(self, path: Path, sign: str) -> None:
        super().__init__(path, sign)

    def __str__(self) -> str:
        return "{}: the file looks cut off: {}.".format(*self.args)


def read_blocks(path: Path) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    try:
        for block in read_bytes(path):
            yield decoder.decode(block)
    except UnicodeDecodeError:
        raise InputError(
            f"{path}: this is not UTF-8 text. If it is text, save it as UTF-8 (in Excel, as CSV UTF-8)."
        ) from None
    try:
        yield decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise CutOffError(path, "it ends inside a character") from None


def read_lines(path: Path) -> Iterator[str]:
    """Lines with their line ends, which only the last can lack."""
    return chain.from_iterable(_lines_by_block(path))


def batches(items: Iterator[_Item]) -> Iterator[list[_Item]]:
    """Lists of what a file holds. What comes before a cut is delivered before the cut is raised."""
    while True:
        batch: list[_Item] = []
        try:
            batch.extend(islice(items, BATCH))
        except CutOffError:
            if batch:
                yield batch
            raise
        if not batch:
            return
        yield batch


def _lines_by_block(path: Path) -> Iterator[list[str]]:
    rest = ""
    for block in read_blocks(path):
        lines = io.StringIO(rest + block).readlines()
        rest = lines.pop() if lines and not lines[-1].endswith("\n") else ""
        if len(rest) > MAX_LINE_LENGTH:
            raise InputError(f"{path}: a line is longer than the limit of {MAX_LINE_LENGTH:,} characters.")
        yield lines
    if rest:
        yield [rest]


def read_bytes(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek().startswith(b"\x1f\x8b") else file
            # Unlike read, read1 hands over everything that comes before a cut.
            while block := stream.read1(_BLOCK):
                if stream.tell() > GZIP_ALLOWANCE + MAX_GZIP_RATIO * file.tell():
                    raise InputError(
                        f"{path}: it unpacks to over {MAX_GZIP_RATIO} times its size, which is the limit. "
                        "If it is real data, unpack it first."
                    )
                yield block
    except EOFError:
        raise CutOffError(path, "it ends inside the gzip stream") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}).") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None


def bare_name(path: Path) -> str:
    """cab for cab.csv and cab.csv.gz."""
    return Path(path.name.removesuffix(".gz")).stem
