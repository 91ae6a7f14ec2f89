import json
import subprocess
import sys

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from tradewind.airflow_names import hook
from tradewind.authoring.object_storage_path import ObjectStoragePath
from tradewind.authoring.object_stores import attach
from tradewind.authoring.xcom_json import from_json, to_json
from tradewind.model.states import Dialect


def test_a_paths_parts_are_those_that_airflow_gives():
    path = ObjectStoragePath("s3://aws_default@bucket/a/b.tar.gz")
    assert (path.conn_id, path.protocol, path.bucket, path.key) == ("aws_default", "s3", "bucket", "a/b.tar.gz")
    assert (path.path, path.stem, path.namespace) == ("bucket/a/b.tar.gz", "b.tar", "s3://bucket")
    assert path.parts == ("bucket/", "a", "b.tar.gz")
    assert [str(each) for each in (path.parent, path / "c", path.with_suffix(".x"))] == [
        "s3://aws_default@bucket/a",
        "s3://aws_default@bucket/a/b.tar.gz/c",
        "s3://aws_default@bucket/a/b.tar.x",
    ]
    assert path.serialize() == {"path": "s3://aws_default@bucket/a/b.tar.gz", "conn_id": "aws_default", "kwargs": {}}
    assert path == ObjectStoragePath("s3://bucket/a/b.tar.gz", conn_id="aws_default")
    assert path != ObjectStoragePath("s3://bucket/a/b.tar.gz")
    assert path.parents[0] == path.parent
    for text, facts in {
        "file:///tmp/a/b.txt": ["file:///tmp/a/b.txt", "file", "/tmp/a/b.txt", "tmp/a/b.txt", "", "file"],
        "/tmp/a/b.txt": ["/tmp/a/b.txt", "", "/tmp/a/b.txt", "tmp/a/b.txt", "", ""],
        "s3://bucket/": ["s3://bucket/", "s3", "bucket/", "", "bucket", "s3://bucket"],
    }.items():
        path = ObjectStoragePath(text)
        assert [str(path), path.protocol, path.path, path.key, path.bucket, path.namespace] == facts


@pytest.mark.parametrize("prefix", ["", "file://", "file://any_connection@"])
def test_local_files(tmp_path, prefix):
    folder = ObjectStoragePath(f"{prefix}{tmp_path}") / "in"
    folder.mkdir()
    with (folder / "a.txt").open("w") as file:
        file.write("one")
    (folder / "a.txt").copy(folder / "b.txt")
    (folder / "b.txt").rename(folder / "c.csv")
    assert sorted(folder.iterdir()) == [folder / "a.txt", folder / "c.csv"]
    assert [each.read_text() for each in folder.glob("*.csv")] == ["one"]
    assert (folder / "c.csv").stat().st_size == 3
    assert str((folder / "c.csv").relative_to(folder)) == "c.csv"
    (folder / "a.txt").unlink()
    assert [each.name for each in (tmp_path / "in").iterdir()] == ["c.csv"]


@pytest.mark.parametrize("protocol", ["s3", "lake"])
def test_a_folder_moves_between_stores_by_connection(tmp_path, protocol):
    class Lake(MemoryFileSystem):
        store, pseudo_dirs, cachable = {}, [""], False

    attach(protocol, "lake_login", fs=Lake())
    (tmp_path / "day" / "deep").mkdir(parents=True)
    (tmp_path / "day" / "deep" / "a.txt").write_text("one")
    local, remote = ObjectStoragePath(tmp_path / "day"), ObjectStoragePath(f"{protocol}://lake_login@bucket/copy")
    with pytest.raises(IsADirectoryError, match="recursive=True"):
        local.move(remote)
    local.move(remote, recursive=True)
    assert (list(Lake.store), local.exists()) == (["/bucket/copy/deep/a.txt"], False)
    assert (remote / "deep" / "a.txt").read_text() == "one"
    assert [str(each) for each in remote.iterdir()] == [f"{protocol}://lake_login@bucket/copy/deep"]
    remote.copy_into(str(tmp_path), recursive=True)
    assert (tmp_path / "copy" / "deep" / "a.txt").read_text() == "one"


def test_a_path_passes_through_an_xcom_in_airflows_form():
    hook.install()
    path = ObjectStoragePath("s3://aws_default@bucket/a")
    text = to_json(path, Dialect.AIRFLOW_3)
    assert json.loads(text)["__classname__"] == "airflow.sdk.io.path.ObjectStoragePath"
    assert from_json(text) == path


def test_a_connection_is_never_ignored():
    with pytest.raises(ValueError, match=r"pip install 'apache-airflow-providers-amazon\[s3fs\]'"):
        ObjectStoragePath("s3://other_login@bucket/key").exists()


def test_the_warm_parent_does_not_load_fsspec():
    source = "import sys; from tradewind.worker import child; child.warm_up(); sys.exit('fsspec' in sys.modules)"
    subprocess.run([sys.executable, "-c", source], check=True)
