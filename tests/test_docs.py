"""The manual's examples run, its links lead somewhere, and its command reference is current."""

import gzip
import re
import shlex
import shutil
import struct
import subprocess
import tomllib

import numpy as np
import pytest
import tifffile
from command_reference import commands, reference
from drawings import marked, save, write_classes
from manual import EVERY_PAGE, PAGES, ROOT, blocks
from needs import require

import pixelproof
from pixelproof.explorer import door, server
from pixelproof.serving import service

OF_OTHER_PROGRAMS = {"--no-deps"}
ONLY_PARSED = {"--ray", "--watch", "--time-limit"}  # slow or endless, and run by other tests


def command_lines(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    split = (shlex.split(line.partition(" > ")[0], comments=True) for line in lines)
    return [words[1:] for words in split if words[:1] == ["pixelproof"]]


def write_digits(folder, rng):
    folder.mkdir()
    for part, count in (("train", 80), ("t10k", 20)):
        labels = np.arange(count, dtype=np.uint8) % 4
        images = np.stack([marked(rng, label, 28)[..., 0] for label in labels])
        for name, values in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape)
            (folder / f"{part}-{name}-ubyte.gz").write_bytes(
                gzip.compress(header + values.tobytes(), mtime=0)
            )


def write_microscopy(folder, rng):
    for number in range(16):
        label, planes = "ab"[number % 2], marked(rng, number % 2).transpose(2, 0, 1)
        (cells := folder / "cells" / label).mkdir(parents=True, exist_ok=True)
        names = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP", "RFP", "Cy5"]}}
        stack = np.concatenate([planes, planes[:1]])
        tifffile.imwrite(
            cells / f"{number}.ome.tif", stack, photometric="minisblack", metadata=names
        )
        for channel, plane in enumerate(planes, start=1):
            save(plane, folder / "plate" / label / f"a{number:02}_w{channel}.tif")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    """Small stand-ins for every folder that the manual names."""
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    write_classes(folder / "photos", {"cat": 12, "dog": 12})
    write_classes(folder / "next-week", {"cat": 4, "dog": 4}, seed=1)
    write_classes(folder / "parts", {"good": 8, "defective": 8})
    shutil.copy(save(marked(rng, 0, 48), folder / "new/photo.jpg"), folder)
    (folder / "corrections.csv").write_text("path,action,label\ncat/0-000.png,relabel,dog\n")
    write_digits(folder / "mnist", rng)
    write_microscopy(folder, rng)
    pixelproof.train(folder / "photos", folder / "runs/photos", models="pixels")
    return folder


@pytest.fixture
def workplace(examples, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(examples, tmp_path / "work"))
    monkeypatch.setattr(server, "serve", lambda launch, door: None)  # it would run until stopped
    monkeypatch.setattr(service, "serve", lambda app, listener: listener.close())
    monkeypatch.setattr(door.Door, "open_in_browser", lambda self: None)


@pytest.mark.parametrize("page", [*filter(command_lines, PAGES)], ids=lambda page: page.name)
def test_the_commands_run(page, workplace, cli):
    for words in command_lines(page):
        if ONLY_PARSED & {*words} or any("://" in word for word in words):
            dict(commands())[f"pixelproof {words[0]}"].make_context(words[0], words[1:])
        else:
            done = cli(*words)
            assert done.returncode == 0, (words, done.stderr)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_python_runs(page, workplace):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


def test_shown_output_is_the_real_output(cli):
    shown = [block for page in PAGES for block in blocks(page, "console")]
    assert shown
    for block in shown:
        command, *expected = block.splitlines()
        printed = [line.rstrip() for line in cli(*shlex.split(command)[2:]).stdout.splitlines()]
        assert printed[: len(expected)] == expected


@pytest.mark.parametrize(
    ("target", "installs"), [("demo", "."), ("test", ".[cluster,dev]"), ("lint", ".[cluster,dev]")]
)
def test_make_installs_the_extras_only_for_development(target, installs):
    require(shutil.which("make"), "make is not on the PATH")
    command = ["make", "--dry-run", "--always-make", target]
    planned = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    assert [shlex.split(line)[-1] for line in planned if "pip install" in line] == [installs]


def test_the_command_reference_is_current():
    assert (ROOT / "docs/commands.md").read_text("utf-8") == reference(), "renew it with: make docs"


def test_every_option_that_is_named_exists():
    parameters = [each for _, command in commands() for each in command.params]
    real = {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)}
    scripts = "".join(path.read_text("utf-8") for path in ROOT.glob("benchmarks/*.py"))
    real |= (
        set(re.findall(r'add_argument\(\s*"(--[\w-]+)', scripts)) | OF_OTHER_PROGRAMS | {"--help"}
    )
    for page in EVERY_PAGE:
        named = re.findall(r"(?<![\w-])--[a-z][a-z-]*", page.read_text("utf-8"))
        assert set(named) <= real, page.name


def test_every_link_leads_somewhere():
    for page in EVERY_PAGE:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, path, anchor)


def test_the_site_lists_every_page():
    def listed(entry):
        if isinstance(entry, str):
            return [entry]
        entries = entry.values() if isinstance(entry, dict) else entry
        return [name for each in entries for name in listed(each)]

    menu = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    assert sorted(ROOT / "docs" / name for name in listed(menu)) == sorted(
        ROOT.glob("docs/**/*.md")
    )
