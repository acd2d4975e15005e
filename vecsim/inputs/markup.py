"""XML as a stream of start tags."""

from collections.abc import Callable, Iterator
from pathlib import Path
from xml.parsers import expat

from vecsim.errors import InputError
from vecsim.inputs.text import CutOffError, read_blocks


def parse_xml(
    path: Path, on_tag: Callable[[str, dict[str, str]], None], on_comment: Callable[[str], None] | None = None
) -> Iterator[None]:
    """Pauses after each block. `on_tag` may raise KeyError for a missing attribute, or ValueError."""

    def refuse_doctype(*_: object) -> None:
        raise ValueError("a DOCTYPE is refused, as an entity in it can expand without limit. Remove it")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CommentHandler = on_tag, on_comment
    parser.StartDoctypeDeclHandler = refuse_doctype
    started = False
    for block in read_blocks(path):
        try:
            parser.Parse(block if started else block.lstrip())
        except InputError:
            raise
        except expat.ExpatError as error:
            raise InputError(f"{path}: this is not valid XML: {error}.") from None
        except (KeyError, ValueError) as error:
            problem = f"the attribute {error} is missing" if isinstance(error, KeyError) else error
            raise InputError(f"{path}, line {parser.CurrentLineNumber}: {problem}.") from None
        started = started or bool(block.strip())
        yield
    if not started:
        raise InputError(f"{path}: the file is empty.")
    try:
        parser.Parse("", True)
    except expat.ExpatError:
        raise CutOffError(path, "it ends before its XML is closed") from None
    yield


def root_tag(path: Path) -> str:
    """A DOCTYPE can only come before it, so a file that has one to give is safe for any other parser."""

    def stop(tag: str, _: object) -> None:
        raise _Found(tag)

    try:
        list(parse_xml(path, stop))
    except _Found as found:
        return str(found)
    raise AssertionError("XML with no tag is refused")


class _Found(Exception):
    """Stops the parser."""
