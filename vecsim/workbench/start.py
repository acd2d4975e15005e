"""A new policy file."""

import keyword
import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

import vecsim
from vecsim.errors import InputError


def write_policy(file: Path) -> str:
    """Returns the name of its class."""
    if file.suffix != ".py":
        raise InputError(f"{file}: a policy file's name ends in .py, as in mine.py.")
    name = _class_name(file.stem)
    in_docstring = shlex.quote(file.as_posix()).replace("\\", "\\\\").replace('"', '\\"')
    template = Template((files(__package__) / "template.txt").read_text("utf-8"))
    if file.exists():
        raise InputError(f"{file} exists, and would be overwritten. Choose another name.")
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("x", encoding="utf-8") as stream:
        stream.write(template.substitute(name=name, file=in_docstring))
    return name


def _class_name(stem: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall("[A-Za-z0-9]+", stem))
    usable = name.isidentifier() and not keyword.iskeyword(name) and name not in vecsim.__all__
    return name if usable else f"My{name or 'Policy'}"
