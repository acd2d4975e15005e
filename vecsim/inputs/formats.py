"""What kind of file this is, by its first bytes. One that is not read is refused by name."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from vecsim.errors import InputError
from vecsim.inputs.markup import root_tag
from vecsim.inputs.text import read_bytes

Format = Literal["parquet", "workbook", "geojson", "gpx", "xml", "ns-2", "text"]

_START = rb"(?:\xef\xbb\xbf)?\s*"
_READ: dict[Format, bytes] = {
    "parquet": rb"PAR1",
    "workbook": rb"\xd0\xcf\x11\xe0|PK\x03\x04.*?(\[Content_Types\]\.xml|xl/work|\.spreadsheet)",
    "geojson": _START + rb'\{.*"type"\s*:\s*"Feature(Collection)?"',
    "xml": _START + rb"<[?!a-zA-Z]",
    "ns-2": rb".*?\$(node_\(|ns_\s)",
}
_WITH_GDAL = "Convert it with GDAL: ogr2ogr out.geojson FILE"
_WITH_PANDAS = "Load it with {}, and save a table with pandas' to_csv or to_parquet"
_NOT_READ = {
    rb"PK\x03\x04|7z\xbc\xaf|Rar!|.{257}ustar": ("an archive", "Unpack it, and name the file or folder"),
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": ("packed with bzip2, xz or zstd", "Unpack it, or use gzip"),
    rb".{6}OSMHeader": ("OpenStreetMap PBF", "Convert it with Osmium: osmium cat FILE -o out.osm"),
    rb"\x00\x00\x27\x0a": ("a shapefile", _WITH_GDAL),
    rb"SQLite format 3.{53}GP": ("a GeoPackage", _WITH_GDAL),
    rb"SQLite format 3": ("an SQLite database", _WITH_PANDAS.format("pandas.read_sql")),
    rb"MATLAB \d\.\d MAT": ("a MATLAB file", "Save a CSV table with MATLAB's writetable"),
    rb"\x89HDF": ("HDF5", _WITH_PANDAS.format("pandas.read_hdf or h5py")),
    rb"\x93NUMPY": ("a NumPy array", _WITH_PANDAS.format("numpy.load")),
    rb"ARROW1": ("a Feather file", _WITH_PANDAS.format("pandas.read_feather")),
    rb"\x80[\x02-\x05]": ("a Python pickle", _WITH_PANDAS.format("pandas.read_pickle if you trust it")),
    rb"#ROSBAG|\x89MCAP": ("a ROS bag", "Export the topic with the positions as CSV"),
    _START + rb'(\[\s*)?\{\s*"': ("JSON, but not GeoJSON features", _WITH_PANDAS.format("pandas.read_json")),
    _START + rb"\$G[A-Z]{4},": ("an NMEA log", "Convert it: gpsbabel -i nmea -f FILE -o gpx -F out.gpx"),
}
_XML_NOT_READ = {
    "kml": ("KML", _WITH_GDAL),
    "TrainingCenterDatabase": ("TCX", "Convert it: gpsbabel -i gtrnctr -f FILE -o gpx -F out.gpx"),
    "OpenDRIVE": ("OpenDRIVE", "Convert it with SUMO: netconvert --opendrive-files FILE -o out.net.xml"),
    "routes": ("a SUMO route file, which has no positions", "Name the .sumocfg that runs it"),
}


def file_format(path: Path) -> Format:
    head = next(read_bytes(path), b"")
    found = next((name for name, start in _READ.items() if re.match(start, head, re.S)), None)
    if found == "xml":
        if (root := root_tag(path)) in _XML_NOT_READ:
            raise _not_read(path, *_XML_NOT_READ[root])
        return "gpx" if root == "gpx" else "xml"
    for start, (name, fix) in _NOT_READ.items():
        if found in (None, "ns-2") and re.match(start, head, re.S):
            raise _not_read(path, name, fix)
    return found or "text"


def import_geo(module: str, what: str) -> Any:
    """A library of the `geo` extra."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(f'reading {what} needs the geo extra: pip install ".[geo]"') from None


def _not_read(path: Path, name: str, fix: str) -> InputError:
    return InputError(f"{path}: this is {name}, and vecsim does not read that. {fix}.")
