"""Tests share one process, in which a helper that one of them imported would stand in another's way."""

import os
import sys
from contextlib import contextmanager

from vecsim.plug_ins.imports import base_path, start_worker


@contextmanager
def as_in_a_new_process(*folders):
    """With these folders on its path."""
    path = base_path()
    start_worker([*map(os.path.realpath, folders), *path], {})
    try:
        yield
    finally:
        start_worker(path, {})
        sys.path_importer_cache.clear()
