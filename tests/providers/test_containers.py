"""The stand-in runs no container. It does run the script that a decorated function becomes."""

import base64
import io
import json
import subprocess
import sys
import tarfile
from collections import Counter
from datetime import UTC, datetime

PODS = "/api/v1/namespaces/jobs/pods"


def run_script(environment, folder):
    paths = [folder / name for name in ("script.py", "script.in", "script.out")]
    for path, name in zip(paths, ("__PYTHON_SCRIPT", "__PYTHON_INPUT"), strict=False):
        path.write_bytes(base64.b64decode(environment[name]))
    return subprocess.run([sys.executable, *paths], check=True, capture_output=True, text=True).stdout


def be_docker(stand_in, folder):
    def create(request):
        environment = dict(each.split("=", 1) for each in request.json.get("Env") or ())
        if "__PYTHON_SCRIPT" in environment:
            run_script(environment, folder)
        return 201, {"Id": "function" if "__PYTHON_SCRIPT" in environment else "plain"}

    def archive(request):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
            tar.add(folder / "script.out", "script.out")
        about = json.dumps({"name": "script.out", "size": (folder / "script.out").stat().st_size})
        return 200, packed.getvalue(), ("X-Docker-Container-Path-Stat", base64.b64encode(about.encode()).decode())

    stand_in.on("GET /v1.43/_ping", b"OK")
    stand_in.on("GET /v1.43/images/json", [{"Id": "image"}])
    stand_in.on("POST /v1.43/containers/create", create)
    stand_in.on(r"POST /v1.43/containers/\w+/(attach|start)|DELETE /v1.43/containers/\w+", b"")
    stand_in.on(r"POST /v1.43/containers/\w+/wait", {"StatusCode": 0})
    stand_in.on(r"GET /v1.43/containers/\w+/json", {"Config": {"Tty": False}})
    stand_in.on(r"GET /v1.43/containers/\w+/logs", b"")
    stand_in.on("GET /v1.43/containers/function/archive", archive)


def be_kubernetes(stand_in):
    pods, reads = {}, Counter()

    def as_it_stands(name):
        # So that a deferrable operator has something to wait for.
        is_running = name == "deferred" and not reads["by the trigger"]
        ending = {"exitCode": 0, "reason": "Completed", "finishedAt": datetime.now(UTC).isoformat()}
        state = {"running": {}} if is_running else {"terminated": ending}
        base = {"name": "base", "image": "shop:1", "imageID": "1", "ready": False, "restartCount": 0, "state": state}
        return pods[name] | {"status": {"phase": "Running" if is_running else "Succeeded", "containerStatuses": [base]}}

    def create(request):
        pods[name := request.json["metadata"]["name"]] = request.json
        return 201, as_it_stands(name)

    def find(request):
        wanted = {
            tuple(each.split("="))
            for each in request.query["labelSelector"].split(",")
            if "=" in each and "!" not in each
        }
        return {
            "items": [
                as_it_stands(name) for name, pod in list(pods.items()) if wanted <= pod["metadata"]["labels"].items()
            ]
        }

    def read(request):
        # The trigger's client differs from the operator's in this.
        reads["by the trigger"] += "gzip" in request.headers.get("Accept-Encoding", "")
        return as_it_stands(request.path.rpartition("/")[2])

    stand_in.on(f"POST {PODS}", create)
    stand_in.on(f"GET {PODS}", find)
    stand_in.on(rf"(GET|PATCH|DELETE) {PODS}/\w+", read)
    stand_in.on(rf"GET {PODS}/\w+/log", b"2024-03-01T00:00:00.000000000Z said the pod\n")
    stand_in.on("GET /api/v1/namespaces/jobs/events", {"items": [], "metadata": {}})
    return pods


def test_containers_and_pods_are_asked_for_as_the_file_describes_them(site, connect, schedule, stand_in, tmp_path):
    be_docker(stand_in, tmp_path)
    pods = be_kubernetes(stand_in)
    kube_config = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": stand_in.url}}],
        "users": [{"name": "test", "user": {"token": "fake-token"}}],
    }
    connect("kubernetes_default", "kubernetes", extra={"kube_config": json.dumps(kube_config)})
    site.env["STAND_IN"] = stand_in.url
    (site.root / "config").mkdir()
    policy = "def pod_mutation_hook(pod):\n    pod.metadata.labels['team'] = 'data'"
    (site.root / "config" / "airflow_local_settings.py").write_text(policy)

    xcoms = schedule("containers")
    assert xcoms["doubled"]["return_value"] == {"doubled": 42}
    [container] = [each.json for each in stand_in.received("POST .*/create") if each.json["Cmd"][0] == "load"]
    assert (container["Image"], container["Cmd"]) == ("shop:1", ["load", "2024-03-01"])
    assert container["HostConfig"]["Mounts"] == [{"Target": "/in", "Source": "/data", "Type": "bind", "ReadOnly": True}]
    assert [each.path for each in stand_in.received("DELETE /v1.43/.*")] == ["/v1.43/containers/plain"]

    plain, old, function = (pods[name]["spec"]["containers"][0] for name in ("pod", "old", "function"))
    assert (plain["args"], plain["env"]) == (["2024-03-01"], [{"name": "RUN", "value": "pod"}])
    assert {pod["metadata"]["labels"]["team"] for pod in pods.values()} == {"data"}
    assert old["resources"] == {"requests": {"memory": "1Gi"}, "limits": {"cpu": "2"}}
    assert old["volumeMounts"] == [{"name": "data", "mountPath": "/in", "readOnly": True}]
    assert old["env"] == [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "shop", "key": "token"}}}]
    assert pods["old"]["spec"]["nodeSelector"] == {"disk": "ssd"}
    assert pods["old"]["spec"]["volumes"] == [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    assert run_script({each["name"]: each["value"] for each in function["env"]}, tmp_path) == "SHOUT\n"
    deleted = {each.path.rpartition("/")[2] for each in stand_in.received(f"DELETE {PODS}/.*")}
    assert deleted == {"pod", "deferred", "function"}
    [run] = site.runs("containers")
    assert "said the pod" in site.log("containers", run.run_id, "pod")
    assert "The trigger fired" in site.log("containers", run.run_id, "deferred")
