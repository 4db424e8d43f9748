"""The names of classes: from --classes, and from the files that list them."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from pixelproof.data.labels.shapes.annotations import BACKGROUND, IGNORED
from pixelproof.data.labels.sheets import table_text
from pixelproof.data.labels.tables import CLASS_NAME_FILES
from pixelproof.data.names import folded, tidied
from pixelproof.data.storage.formats import is_named_as_image
from pixelproof.data.storage.sources import StoredFile
from pixelproof.errors import InputError

NAME_FILES = re.compile(
    r"(?i)(^|/)(_?classes|(class|label)[\W_]?(names|map|dict|colou?rs)\w*)\.(txt|csv)$|\.(names|labels)$"
)
_GAP = r"[\s:,;=]+"
_VALUE = r"(?P<value>\d+[\s,]+\d+[\s,]+\d+|#[0-9a-fA-F]{6}|\d+)"
_NAME = r"(?P<name>.*?[^\W\d].*?)"
_LINES = (re.compile(rf"{_VALUE}{_GAP}{_NAME}"), re.compile(rf"{_NAME}{_GAP}{_VALUE}(:.*)?"))


def class_name(text: str) -> str:
    """
    >>> class_name("_background_"), class_name("Void"), class_name(" Cat")
    ('background', 'ignore', 'Cat')
    """
    special = {"ignore": IGNORED, "void": IGNORED, "background": BACKGROUND}
    return special.get(folded(text).strip("_"), tidied(text))


def key_of(text: str) -> str:
    """One spelling for each value of a mask. A grey is its level.

    >>> key_of("0, 255, 0"), key_of("#FFFFFF"), key_of("007"), key_of("Cat")
    ('#00ff00', '255', '7', 'Cat')
    """
    text = tidied(text)
    if re.fullmatch(r"\d+[\s,]+\d+[\s,]+\d+", text):
        text = "#" + "".join(f"{int(level):02x}" for level in re.findall(r"\d+", text))
    if re.fullmatch(r"#[0-9a-fA-F]{6}", text):
        is_grey = len(set(bytes.fromhex(text[1:]))) == 1
        return str(int(text[1:3], 16)) if is_grey else text.lower()
    return str(int(text)) if text.isdecimal() else text


def parse_classes(option: str | None) -> dict[str, str]:
    """
    >>> parse_classes("0=soil, #00FF00=crop, 255=ignore")
    {'0': 'soil', '#00ff00': 'crop', '255': 'ignore'}
    """
    names: dict[str, str] = {}
    for item in filter(str.strip, (option or "").split(",")):
        value, _, name = item.partition("=")
        if not value.strip() or not name.strip() or key_of(value) in names:
            raise InputError(
                f"Cannot use '{item.strip()}' in --classes. Give each value, colour or label one "
                "name, as in --classes '0=soil,#00ff00=crop,255=ignore'."
            )
        names[key_of(value)] = class_name(name)
    return names


def listed_names(files: Mapping[str, StoredFile], near: str) -> tuple[str, list[str]]:
    """The list of classes that lies closest to the file `near`: its path and its lines."""
    paths = [p for p in files if posixpath.basename(p) in CLASS_NAME_FILES or NAME_FILES.search(p)]
    if not paths:
        return "", []
    path = max(paths, key=lambda path: (len(posixpath.commonpath([path, near])), -len(path)))
    lines = [line.strip() for line in table_text(files[path]).splitlines()]
    if any(map(is_named_as_image, " ".join(lines[:3]).split())):  # a table of labels
        return "", []
    return path, [line for line in lines if line and not re.match(r"#(?![0-9a-fA-F]{6})", line)]


def valued_names(lines: Sequence[str]) -> dict[str, str]:
    """From lines that each give a value and a name, perhaps under a header.

    >>> valued_names(["name,r,g,b", "sky,0,0,255"]), valued_names(["grade 1", "grade 2"])
    ({'#0000ff': 'sky'}, {})
    """
    for pattern in _LINES:
        found = [pattern.fullmatch(line.replace('"', "")) for line in lines]
        names = {key_of(each["value"]): class_name(each["name"]) for each in found if each}
        if names and all(found[1:]) and (len(set(names.values())) > 1 or len(names) == 1):
            return names
    return {}


def yolo_settings(files: Mapping[str, StoredFile]) -> tuple[str, dict[str, Any]]:
    """The path and the content of data.yaml, whatever it is called."""
    import yaml

    paths = [path for path in files if path.lower().endswith((".yaml", ".yml"))]
    for path in sorted(paths, key=lambda path: (path.count("/"), "data" not in path.lower())):
        text = table_text(files[path])
        if re.search(r"""(?m)^["']?names["']?\s*:|\A\s*\{(?s:.*)names\W?\s*:""", text):
            try:  # this loader builds only text, lists and maps, so a class called "no" stays so
                return path, yaml.load(text, yaml.BaseLoader)
            except yaml.YAMLError as error:
                cause = " ".join(str(error).split())
                raise InputError(f"{path} is not valid YAML: {cause}. Fix that line.") from error
    return "", {}


def yolo_names(files: Mapping[str, StoredFile], near: str) -> tuple[str, dict[str, str]]:
    """The file that names the class numbers, and the names."""
    path, settings = yolo_settings(files)
    if settings.get("kpt_shape", [])[-1:] == ["2"]:  # such a line looks just like a polygon's
        raise InputError(
            f"{path} describes keypoints, which pixelproof does not read. Export the boxes alone."
        )
    names = settings.get("names")
    if not isinstance(names, list | dict):
        path, names = listed_names(files, near)
        if all(re.match(r"\d+\W", line) for line in names) and "0" in valued_names(names):
            names = valued_names(names)
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return path, {str(number): str(name) for number, name in pairs}
