import shutil
import subprocess
import sys
import tomllib
from collections import defaultdict

import yaml

from tests.deploy.staging import DEPLOY, ROOT, Image, compose_services, need


def test_the_compose_file_fits_its_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    done = subprocess.run([*command, DEPLOY / "compose.yaml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_compose_has_no_default_secret_and_keeps_workers_from_the_database():
    secrets = defaultdict(lambda: "SECRET", POSTGRES_PASSWORD="OF-THE-DATABASE", FERNET_KEY="OF-THE-DATABASE")
    services = compose_services(secrets)
    assert set(secrets) == {"POSTGRES_PASSWORD", "REDIS_PASSWORD", "FERNET_KEY"}
    assert "OF-THE-DATABASE" not in yaml.safe_dump(services["worker"])
    assert not {*services["worker"].get("networks", ["default"])} & {*services["postgres"]["networks"]}
    assert [port for each in services.values() for port in each.get("ports", [])] == ["127.0.0.1:8080:8080"]
    assert all(each["healthcheck"]["test"] for each in services.values())


def test_the_image_is_made_of_what_exists_and_does_not_run_as_root():
    image = Image()
    sent = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}
    copied = {name for each in image.arguments_of("COPY") if "--from" not in each for name in each.split()[:-1]}
    assert copied == sent and all((ROOT / name).exists() for name in sent)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys() - {"dev"}
    assert any(f'".[{",".join(sorted(extras))}]"' in each for each in image.arguments_of("RUN"))
    user = image.last["USER"].partition(":")[0]
    assert int(user) > 0 and any(f"useradd --uid {user} " in each for each in image.arguments_of("RUN"))


def test_systemd_takes_the_units(tmp_path):
    need("systemd-analyze")
    for path in (DEPLOY / "systemd").iterdir():
        (tmp_path / path.name).write_text(path.read_text().replace("/opt/tradewind", sys.prefix))
    units = sorted(tmp_path.iterdir())
    done = subprocess.run([shutil.which("systemd-analyze"), "verify", *units], capture_output=True, text=True)
    assert (len(units), done.returncode) == (3, 0), done.stderr
    assert "tradewind" not in done.stdout + done.stderr
