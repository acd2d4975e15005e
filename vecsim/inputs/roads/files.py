"""Opens a road network file, if it is safe to parse, with the reader for its kind."""

import gzip
import zlib
from contextlib import suppress
from io import BufferedIOBase
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers import expat
from xml.sax import SAXParseException

from networkx import NetworkXException

from vecsim.errors import InputError
from vecsim.inputs.plane import Plane
from vecsim.inputs.roads.network import Roads
from vecsim.inputs.roads.osmnx import read_osmnx
from vecsim.inputs.roads.sumo import read_sumo

MOST_BYTES = 10**9  # unpacked
MOST_PACKING = 200  # gzip makes a real network 5 to 30 times smaller
CHUNK_BYTES = 2**20

_READERS = {"net": read_sumo, "graphml": read_osmnx}
_WANTED = "Give a SUMO network (.net.xml) or OSMnx GraphML, plain or gzipped"


def read_network(path: Path, plane: Plane) -> Roads:
    """The roads that cars may use in a SUMO network or an OSMnx graph, whatever the file's name."""
    try:
        return _read(path, plane)
    except InputError as error:
        problem = str(error)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        problem = f"the gzip file is cut off or damaged ({error})"
    except OSError as error:
        problem = f"the file cannot be read ({error.strerror})"
    except (ParseError, SAXParseException) as error:
        problem = f"the XML is cut off or damaged ({error})"
    # The libraries check nothing, so a fault in the file surfaces as whatever it happens to break.
    except KeyError as error:
        problem = f"the network needs {error}, which is missing"
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, NetworkXException) as error:
        problem = f"the network is not valid ({error})"
    raise InputError(f"{path}: {problem}")


def _read(path: Path, plane: Plane) -> Roads:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if packed else path.open("rb") as stream:
        root = _root(stream.read(CHUNK_BYTES))
        if root not in _READERS:
            raise InputError(f"this is no road network: its root element is <{root}>. {_WANTED}")
        _check_size(stream, path.stat().st_size)
        stream.seek(0)
        return _READERS[root](stream, plane)


def _root(head: bytes) -> str:
    """The name of the first element. Entities can only be declared before it."""
    if not head.strip():
        raise InputError("the file is empty")
    names: list[str] = []
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda name, _: names.append(name)
    parser.StartDoctypeDeclHandler = _refuse_doctype
    with suppress(expat.ExpatError):  # the reader reports a fault that comes after the root
        parser.Parse(head)
    if not names:
        raise InputError(f"the file is not XML, or is cut off before its first element. {_WANTED}")
    return names[0]


def _refuse_doctype(*_: object) -> None:
    raise InputError("the XML has a DOCTYPE, whose entities could expand without bound. Remove it")


def _check_size(stream: BufferedIOBase, stored_bytes: int) -> None:
    """Reads to the end before anything is parsed: a gzip file's own record of its size cannot be trusted."""
    while stream.read(CHUNK_BYTES):
        if max(stream.tell(), stored_bytes) > MOST_BYTES:
            raise InputError(f"the network is over {MOST_BYTES / 1e9:g} GB. Cut out the area that you need")
        if stream.tell() > MOST_PACKING * stored_bytes:
            raise InputError(f"the file unpacks to over {MOST_PACKING} times its size, like a gzip bomb")
