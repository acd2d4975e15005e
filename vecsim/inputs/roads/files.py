"""Opens a road network file, if it is safe to parse, with the reader for its kind."""

from io import BytesIO
from itertools import accumulate
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.sax import SAXParseException

from networkx import NetworkXException

from vecsim.errors import InputError
from vecsim.inputs.formats import file_format
from vecsim.inputs.markup import root_tag
from vecsim.inputs.plane import Plane
from vecsim.inputs.roads.network import Roads
from vecsim.inputs.roads.osmnx import read_osm, read_osmnx
from vecsim.inputs.roads.sumo import read_sumo
from vecsim.inputs.text import read_bytes

MOST_BYTES = 10**9  # unpacked

_READERS = {"net": read_sumo, "graphml": read_osmnx, "osm": read_osm}


def read_network(path: Path, plane: Plane) -> Roads:
    """The roads that cars may use in a SUMO network, an OSMnx graph or an .osm extract, whatever its name."""
    fix = "Give a SUMO network (.net.xml), OSMnx GraphML or an .osm extract, plain or gzipped."
    if (kind := file_format(path)) in ("geojson", "parquet", "workbook"):
        raise InputError(f"{path}: roads are not read from a {kind} file. {fix}")
    if (root := root_tag(path)) not in _READERS:
        raise InputError(f"{path}: this is no road network: its root element is <{root}>. {fix}")
    # Measured before any of it is kept: a gzip file's own record of its size cannot be trusted.
    if any(size > MOST_BYTES for size in accumulate(map(len, read_bytes(path)))):
        raise InputError(f"{path}: it is over {MOST_BYTES / 1e9:g} GB. Cut out the area that you need.")
    stream = BytesIO(b"".join(read_bytes(path)))
    try:
        return _READERS[root](stream, plane)
    except InputError as error:
        problem = str(error)
    except (ParseError, SAXParseException) as error:
        problem = f"the XML is cut off or damaged ({error})"
    # The libraries check nothing, so a fault in the file surfaces as whatever it happens to break.
    except KeyError as error:
        problem = f"the network needs {error}, which is missing"
    except (ValueError, LookupError, TypeError, AttributeError, RuntimeError, NetworkXException) as error:
        problem = f"the network is not valid ({error})"
    raise InputError(f"{path}: {problem}")
