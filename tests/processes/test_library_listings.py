"""The short cut past the libraries' folders finds what Python's own search finds."""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from types import SimpleNamespace

import pytest

from tradewind.worker import library_listings


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """Makes these files, and lists `libraries` before `dags` joins the import path."""

    def make(*names):
        for folder in ("libraries", "dags"):
            (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        # Or a file made within the same tick of the clock would not show as a change.
        os.utime(tmp_path / "libraries", (0, 0))
        monkeypatch.setattr(library_listings, "_listings", {})
        monkeypatch.setattr(sys, "meta_path", [PathFinder])
        monkeypatch.setattr(sys, "path", [str(tmp_path / "libraries")])
        library_listings.install()
        sys.path.append(str(tmp_path / "dags"))

    return make


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["dags/shop.py", "libraries/other.py"], "dags/shop.py"),
        (["dags/shop.py", "libraries/shop.py"], "libraries/shop.py"),
        (["dags/shop.py", "libraries/shop.abi3.so"], "libraries/shop.abi3.so"),
        (["dags/shop.py", "libraries/shop/__init__.py"], "libraries/shop/__init__.py"),
        (["dags/shop.py", "libraries/shop/data.csv"], "dags/shop.py"),
        (["dags/other.py"], None),
    ],
)
def test_the_same_module_is_found(listed, tmp_path, names, found):
    listed(*names)
    spec = find_spec("shop")
    assert spec == PathFinder.find_spec("shop")
    assert (spec and spec.origin) == (found and str(tmp_path / found))


def test_a_folder_is_passed_over_only_until_it_changes(listed, tmp_path):
    listed("dags/shop.py")
    assert library_listings.places_that_may_hold("shop") == [str(tmp_path / "dags")]

    (tmp_path / "libraries" / "shop.py").touch()

    assert find_spec("shop").origin == str(tmp_path / "libraries" / "shop.py")


def test_a_namespace_package_has_all_its_parts(listed, tmp_path):
    listed("libraries/shop/a.py", "dags/shop/b.py")
    parts = [str(tmp_path / folder / "shop") for folder in ("libraries", "dags")]
    assert list(find_spec("shop").submodule_search_locations) == parts


def test_whatever_a_file_puts_on_the_path_is_left_to_python(listed, tmp_path):
    listed("dags/shop.py")
    sys.path[:0] = [tmp_path, None, [], "relative"]
    assert find_spec("shop").origin == str(tmp_path / "dags" / "shop.py")


def test_a_finder_that_is_put_just_before_pythons_is_asked(listed):
    listed("dags/shop.py")
    own = ModuleSpec("shop", None, origin="elsewhere")
    sys.meta_path.insert(sys.meta_path.index(PathFinder), SimpleNamespace(find_spec=lambda *_: own))
    assert find_spec("shop") is own
