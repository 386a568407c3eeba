"""One running copy of a pod template."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from sandbox.core.kube import KubeError, Object
from sandbox.kubelet.cache import key_of
from sandbox.kubelet.node import Node, container_port
from sandbox.kubelet.programs import Program
from sandbox.kubelet.volumes import Files, Mounts, NotReadyError, volume_files

NEVER_READY = "never-ready"


class Pod:
    """Only its first container runs. An image whose name contains `never-ready` cannot be pulled."""

    def __init__(self, node: Node, workload: Object) -> None:
        self._node = node
        self.namespace, self.name = key_of(workload)
        self.template: Object = workload["spec"]["template"]
        self._claims = [claim["metadata"]["name"] for claim in workload["spec"].get("volumeClaimTemplates", ())]
        self._container = self.template["spec"]["containers"][0]
        self._directory = Path(tempfile.mkdtemp(prefix=f"{self.name}-", dir=node.directory))
        self._mounts = Mounts(self._directory, self._container)
        self._program: Program | None = None
        self.volumes: dict[str, Files] = {}
        self.problem: str | None = "not started"

    def sync(self) -> None:
        try:
            if self._program is None:
                self._mount()
                self._admit()
                self._program = self._node.run(self.name, self._container, self._mounts)
            # A running pod keeps the last files of a Secret that has gone.
            with suppress(NotReadyError):
                self._mount()
            self._program.require_ready()
            self.problem = None
        except NotReadyError as reason:
            self.problem = str(reason)

    def local_port(self, target: int | str) -> int | None:
        port = container_port(self._container, target)
        return self._program.ports.get(port) if self._program and port and not self.problem else None

    def stop(self) -> None:
        if self._program:
            self._program.stop()
        shutil.rmtree(self._directory, ignore_errors=True)

    def _mount(self) -> None:
        declared = self.template["spec"].get("volumes", ())
        volumes = {volume["name"]: volume_files(self._node.cache, self.namespace, volume) for volume in declared}
        if volumes != self.volumes:
            self._mounts.write(volumes)
            self.volumes = volumes

    def _admit(self) -> None:
        """Has the API server judge the pod, which catches a missing service account or priority class."""
        spec = self.template["spec"]
        for container in spec["containers"]:
            if NEVER_READY in container["image"]:
                raise NotReadyError(f"cannot pull the image {container['image']}")
        volumes = [*spec.get("volumes", ()), *({"name": claim, "emptyDir": {}} for claim in self._claims)]
        metadata = {**self.template["metadata"], "generateName": f"{self.name}-"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {**spec, "volumes": volumes}}
        try:
            self._node.kube.request("POST", f"/api/v1/namespaces/{self.namespace}/pods?dryRun=All", pod)
        except KubeError as error:
            raise NotReadyError(str(error)) from error
