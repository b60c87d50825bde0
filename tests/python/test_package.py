"""The package as a whole: its examples, its stubs and its docstrings."""

import ast
import importlib
import importlib.metadata
import runpy
import tomllib
from pathlib import Path

import pytest

import ingot as ig

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_example_passes_its_own_check(example):
    ig.random.seed(0)
    runpy.run_path(str(example), run_name="__main__")


def test_the_versions_agree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert ig.__version__ == project["version"] == importlib.metadata.version("ingot-ml")


@pytest.mark.parametrize("name", ["ingot", "ingot.nn", "ingot.nn.init", "ingot.optim", "ingot.random"])
def test_everything_public_is_explained(name):
    module = importlib.import_module(name)
    public = {key: value for key, value in vars(module).items() if callable(value) and not key.startswith("_")}
    assert public
    # Without a sentence, the docstring of a bound function is its signature alone.
    assert not [key for key, value in public.items() if not (value.__doc__ or "").rstrip().endswith(".")]


def test_the_stubs_name_no_cxx_type():
    stubs = list(Path(ig.__file__).parent.rglob("*.pyi"))
    assert stubs
    for stub in stubs:
        for node in ast.walk(ast.parse(stub.read_text())):
            for annotation in filter(None, [getattr(node, "annotation", None), getattr(node, "returns", None)]):
                assert "::" not in ast.unparse(annotation), stub
