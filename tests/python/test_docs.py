"""The README and docs/: links lead somewhere, names and flags exist, and the introductory pages run as written."""

import ast
import functools
import gzip
import re
import shlex
import struct
import subprocess
import wave
from pathlib import Path

import numpy as np
import pytest

import ingot as ig

ROOT = Path(__file__).parents[2]
INGOT = Path(ig.__file__).parents[2] / "bin" / "ingot"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "bench/README.md"])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FASHION_MNIST = "/usr/share/datasets/fashion-mnist"

needs_command = pytest.mark.skipif(not INGOT.exists(), reason="the ingot command is not built")


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    return [code for kind, code in FENCED.findall(page.read_text()) if kind == language]


def prose(page):
    return FENCED.sub("", page.read_text())


def links(page):
    """The file and the anchor of each link within the repository."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if "://" not in target:
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@for_each(PAGES)
def test_links_resolve(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path), path


def test_the_readme_links_to_every_page():
    assert not set(ROOT.glob("docs/**/*.md")) - {path for path, _ in links(ROOT / "README.md")}


@functools.cache
def flags_of(command):
    text = subprocess.run([INGOT, command, "--help"], capture_output=True, text=True, check=True).stdout
    assert f"ingot {command}" in text, f"there is no command {command}"
    return set(re.findall(r"--[a-z][a-z-]*", text))


@needs_command
@for_each(PAGES)
def test_commands_and_flags_exist(page):
    lines = "\n".join(blocks(page, "sh")).replace("\\\n", " ").splitlines() + re.findall(r"`([^`]*)`", prose(page))
    for line in lines:
        for command, rest in re.findall(r"(?:^|[ /])ingot ([a-z]+)\b([^|&;#]*)", line.partition(" #")[0]):
            assert set(re.findall(r"--[a-z][a-z-]*", rest)) <= flags_of(command), line


@needs_command
def test_the_tables_of_flags_name_real_ones():
    commands = ["train", "eval", "predict", "generate", "export", "inspect", "bench", "devices"]
    listed = set(re.findall(r"`(--[a-z][a-z-]*)", prose(ROOT / "docs/command-line.md")))
    assert not listed.difference(*map(flags_of, commands))


@for_each(PAGES)
def test_python_fragments_use_real_names(page):
    for code in blocks(page, "python"):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Attribute) and re.fullmatch(r"ig(\.\w+)+", name := ast.unparse(node)):
                functools.reduce(getattr, name.split(".")[1:], ig)


def test_the_readmes_cxx_is_compiled():
    source = (ROOT / "tests/nn/readme_test.cc").read_text()
    (code,) = blocks(ROOT / "README.md", "cpp")
    for paragraph in code.split("\n\n")[1:]:
        assert " ".join(paragraph.split()) in " ".join(source.split())


@for_each([ROOT / "README.md", ROOT / "docs/arrays.md", ROOT / "docs/python.md"])
def test_the_first_python_example_runs(page):
    exec(blocks(page, "python")[0], {"ig": ig})


def test_the_translations_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, names = ROOT / "docs/coming-from.md", {}
    for code in blocks(page, "python"):
        exec(code, names)
    cells = re.findall(r"^\| `.*` \| (`.*`) \|$", prose(page), re.MULTILINE)
    assert cells
    for code in re.findall(r"`([^`]*)`", " ".join(cells)):
        exec(code, names)


# Each tutorial runs on a few made-up examples, under the names of the real files.


def make_tables(rng):
    rows = ["species,island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year"]
    for i in range(60):
        sizes = ",".join(f"{size:.1f}" for size in rng.normal([44, 17, 200, 4200], 3))
        rows.append(f"{'AB'[i % 2]},{['Dream', 'Biscoe'][i // 30]},{sizes},{'mf'[i % 3 % 2]},{2007 + i % 3}")
    Path("penguins.csv").write_text("\n".join(rows))
    wines = [f"{rng.normal(10):.2f};{rng.integers(3, 9)}" for _ in range(60)]
    Path("winequality-red.csv").write_text("\n".join(["alcohol;quality", *wines]))


def make_text(rng):
    lines = [" ".join(rng.choice(["win", "a", "prize", "see", "you", "ROMEO:"], 6)) for _ in range(60)]
    Path("SMSSpamCollection").write_text("".join(f"{rng.choice(['ham', 'spam'])}\t{line}\n" for line in lines))
    Path("input.txt").write_text("\n".join(lines))


def make_images(rng):
    for folder in ("photos/cat", "photos/dog", "new-photos"):
        Path(folder).mkdir(parents=True)
        for i in range(10):
            Path(f"{folder}/{i}.png").write_bytes(ig.data.to_png(rng.integers(0, 256, (16, 16, 3), np.uint8)))
    Path("fashion-mnist").mkdir()
    for part in ("train", "t10k"):
        for name, shape in (("images-idx3", (20, 28, 28)), ("labels-idx1", (20,))):
            content = struct.pack(f">HBB{len(shape)}I", 0, 8, len(shape), *shape)
            content += rng.integers(0, 2, shape, np.uint8).tobytes()
            Path(f"fashion-mnist/{part}-{name}-ubyte.gz").write_bytes(gzip.compress(content))


def make_recordings(rng):
    Path("recordings").mkdir()
    for name in (f"recordings/{digit}_jackson_{index}.wav" for digit in (1, 7) for index in range(15)):
        with wave.open(name, "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(rng.integers(-3000, 3000, 2000, np.int16).tobytes())


STAND_INS = {"tables": make_tables, "text": make_text, "images": make_images, "recordings": make_recordings}

# `ingot`, with every training cut to two steps.
SHORT_RUNS = f"""
ingot() {{
  if [[ $1 == train ]]; then set -- "$@" --steps 2; fi
  {shlex.quote(str(INGOT))} "$@"
}}
"""


@needs_command
@for_each(sorted(ROOT.glob("docs/tutorials/*.md")))
def test_tutorial_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem in STAND_INS:
        STAND_INS[page.stem](np.random.default_rng(0))
    names = {}
    for language, code in FENCED.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            script = SHORT_RUNS + re.sub(r" --steps \d+", "", code).replace(FASHION_MNIST, "fashion-mnist")
            result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
            assert result.returncode == 0, code + result.stderr
