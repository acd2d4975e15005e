"""XML as a stream of start tags."""

from collections.abc import Callable, Iterator
from pathlib import Path
from xml.parsers import expat

from vecsim.errors import InputError
from vecsim.inputs.tables.text import CutOffError, read_blocks


def parse_xml(
    path: Path, on_tag: Callable[[str, dict[str, str]], None], on_comment: Callable[[str], None] | None = None
) -> Iterator[None]:
    """Pauses after each block. `on_tag` may raise KeyError for a missing attribute, or ValueError."""

    def refuse_entity(*_: object) -> None:
        raise ValueError("XML entity declarations are refused, as they can expand without limit")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.CommentHandler = on_tag, on_comment
    parser.EntityDeclHandler = refuse_entity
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
    try:
        parser.Parse("", True)
    except expat.ExpatError:
        raise CutOffError(path, "it ends before its XML is closed") from None
    yield
