"""The README and docs/: links lead somewhere, names and flags exist, and the code compiles or runs as written."""

import ast
import functools
import os
import re
import shlex
import subprocess
import sysconfig
from pathlib import Path

import nanobind
import numpy as np
import pytest

import doc_givens
import ingot as ig

ROOT = Path(__file__).parents[2]
INGOT = Path(ig.__file__).parents[2] / "bin" / "ingot"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "bench/README.md"])
TUTORIALS = sorted(ROOT.glob("docs/tutorials/*.md"))
TRANSLATIONS = ROOT / "docs/interfaces/coming-from.md"
NEEDS_PYTORCH_OR_A_CARD = re.compile(r'torch\.onnx|device="cuda"\)')
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
COMPILERS = {
    "c": os.environ.get("CC", "cc") + " -xc -std=c99 -pedantic-errors",
    "cpp": os.environ.get("CXX", "c++") + " -xc++ -std=c++20",
}
FASHION_MNIST = "/usr/share/datasets/fashion-mnist"

needs_command = pytest.mark.skipif(not INGOT.exists(), reason="the ingot command is not built")


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def numbered_blocks(page, language):
    """The number of each block's first line, and its code."""
    text = page.read_text()
    return [(text.count("\n", 0, m.start(2)) + 1, m[2]) for m in FENCED.finditer(text) if m[1] == language]


def blocks(page, language):
    return [code for _, code in numbered_blocks(page, language)]


def having(language):
    return [page for page in PAGES if blocks(page, language)]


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
    listed = set(re.findall(r"`(--[a-z][a-z-]*)", prose(ROOT / "docs/command/command-line.md")))
    assert not listed.difference(*map(flags_of, commands))


@for_each(PAGES)
def test_python_fragments_use_real_names(page):
    for code in blocks(page, "python"):
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Attribute) and re.fullmatch(r"ig(\.\w+)+", name := ast.unparse(node)):
                functools.reduce(getattr, name.split(".")[1:], ig)


def test_the_architecture_page_prints_what_ingot_prints():
    page = ROOT / "docs/architecture.md"
    names = {}
    exec(compile(blocks(page, "python")[0], "model.py", "exec"), names)
    printed = [ig.graph_text([names["loss"]]), ig.graph_text([names["gradient"]]), names["step"].plan()]
    assert [text.strip() for text in printed] == [text.strip() for text in blocks(page, "text")[1:4]]


def test_the_readmes_cxx_is_run():
    source = (ROOT / "tests/nn/readme_test.cc").read_text()
    (code,) = blocks(ROOT / "README.md", "cpp")
    for paragraph in code.split("\n\n")[1:]:
        assert " ".join(paragraph.split()) in " ".join(source.split())


@pytest.mark.parametrize("language", COMPILERS)
def test_c_and_cxx_compile(language):
    unit = doc_givens.PRELUDES[language]
    for index, page in enumerate(PAGES):
        for line, code in numbered_blocks(page, language):
            special = (around for start, around in doc_givens.SURROUNDINGS.items() if code.startswith(start))
            around = next(special, f"void block_{index}_{line}(void) {{ @ }}")
            unit += around.replace("@", f'\n#line {line} "{page}"\n{code}') + "\n"
    folders = [ROOT / folder for folder in ("src", "capi/include", "python/src", "tests")]
    folders += [nanobind.include_dir(), sysconfig.get_path("include")]
    command = [*COMPILERS[language].split(), "-fsyntax-only", *(f"-I{folder}" for folder in folders), "-"]
    result = subprocess.run(command, input=unit, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


@for_each([page for page in having("python") if page not in [*TUTORIALS, TRANSLATIONS]])
def test_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for line, code in numbered_blocks(page, "python"):
        program = compile("\n" * (line - 1) + code, page, "exec")
        if not NEEDS_PYTORCH_OR_A_CARD.search(code):
            names |= doc_givens.names_for(page)  # each block is a fragment that stands on these
            exec(program, names)


@for_each(having("toml"))
def test_model_files_train(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    doc_givens.make_images(np.random.default_rng(0))
    doc_givens.make_resnet()
    for line, code in numbered_blocks(page, "toml"):
        Path("model.toml").write_text(code if code.startswith("version") else "version = 1\nlayers = []\n" + code)
        ig.train("photos", f"run-{line}", model="model.toml", steps=1)


def test_the_translations_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in blocks(TRANSLATIONS, "python"):
        exec(code, names)
    cells = re.findall(r"^\| `.*` \| (`.*`) \|$", prose(TRANSLATIONS), re.MULTILINE)
    assert cells
    for code in re.findall(r"`([^`]*)`", " ".join(cells)):
        exec(code, names)


# `ingot`, with every training cut to two steps.
SHORT_RUNS = f"""
ingot() {{
  if [[ $1 == train ]]; then set -- "$@" --steps 2; fi
  {shlex.quote(str(INGOT))} "$@"
}}
"""


@needs_command
@for_each(TUTORIALS)
def test_tutorial_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if page.stem in doc_givens.TUTORIAL_FILES:
        doc_givens.TUTORIAL_FILES[page.stem](np.random.default_rng(0))
    names = {}
    for language, code in FENCED.findall(page.read_text()):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            script = SHORT_RUNS + re.sub(r" --steps \d+", "", code).replace(FASHION_MNIST, "fashion-mnist")
            result = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True)
            assert result.returncode == 0, code + result.stderr
