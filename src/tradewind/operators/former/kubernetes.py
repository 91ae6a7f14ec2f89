"""Airflow 1.10's own descriptions of a pod's parts. The provider still takes any object with `to_k8s_client_obj`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from importlib import import_module
from typing import Any

from tradewind.authoring.exceptions import InvalidArgument
from tradewind.authoring.utilities import convert_camel_to_snake


def _models() -> Any:
    return import_module("kubernetes.client.models")


@dataclass
class Volume:
    name: str
    configs: Mapping[str, Any]

    def to_k8s_client_obj(self) -> Any:
        sources = {convert_camel_to_snake(kind): source for kind, source in self.configs.items()}
        return _models().V1Volume(name=self.name, **sources)


@dataclass
class VolumeMount:
    name: str
    mount_path: str
    sub_path: str | None = None
    read_only: bool | None = None

    def to_k8s_client_obj(self) -> Any:
        return _models().V1VolumeMount(**vars(self))


@dataclass
class Port:
    name: str | None = None
    container_port: int | None = None

    def to_k8s_client_obj(self) -> Any:
        return _models().V1ContainerPort(**vars(self))


@dataclass
class PodRuntimeInfoEnv:
    name: str
    field_path: str

    def to_k8s_client_obj(self) -> Any:
        models = _models()
        source = models.V1EnvVarSource(field_ref=models.V1ObjectFieldSelector(field_path=self.field_path))
        return models.V1EnvVar(name=self.name, value_from=source)


@dataclass
class Resources:
    request_memory: str | None = None
    request_cpu: str | float | None = None
    request_ephemeral_storage: str | None = None
    limit_memory: str | None = None
    limit_cpu: str | float | None = None
    limit_gpu: int | None = None
    limit_ephemeral_storage: str | None = None

    def to_k8s_client_obj(self) -> Any:
        return _models().V1ResourceRequirements(requests=self._amounts("request_"), limits=self._amounts("limit_"))

    def _amounts(self, prefix: str) -> dict[str, str]:
        given = {name.removeprefix(prefix): value for name, value in vars(self).items() if name.startswith(prefix)}
        return {_RESOURCE_NAMES.get(name, name): str(value) for name, value in given.items() if value}


_RESOURCE_NAMES = {"gpu": "nvidia.com/gpu", "ephemeral_storage": "ephemeral-storage"}
_AMOUNTS = frozenset(each.name for each in fields(Resources))
_OF_ANY_TASK = frozenset({"cpus", "ram", "disk", "gpus"})


def resources_argument(resources: Any) -> Mapping[str, Any]:
    """`resources` was the container's. Today it is the argument that every task has."""
    if isinstance(resources, Mapping):
        if resources.keys() <= _OF_ANY_TASK:
            return {"resources": resources}
        if resources.keys() <= {"requests", "limits"}:
            return {"container_resources": _models().V1ResourceRequirements(**resources)}
        if unknown := resources.keys() - _AMOUNTS:
            raise InvalidArgument(f"A pod's `resources` has no {min(unknown)!r}. Use {', '.join(sorted(_AMOUNTS))}.")
        resources = Resources(**resources)
    return {"container_resources": resources.to_k8s_client_obj() if isinstance(resources, Resources) else resources}
