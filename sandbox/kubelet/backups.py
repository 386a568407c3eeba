"""The backup sidecar of a Garden's etcd. It is a cloud so that its calls are logged and can be made to fail."""

from sandbox.core.cloud import Cloud
from sandbox.core.errors import CloudError
from sandbox.core.web import Request, Response


class EtcdBackups(Cloud):
    """It takes no snapshot. A call's id is the name of the Etcd."""

    name = "etcd-backup"

    def handle(self, request: Request) -> Response:
        if (request.method, request.path) != ("GET", "/snapshot/full"):
            return Response({"message": "not found"}, 404)
        service = request.headers.get("host", "").partition(":")[0].partition(".")[0]
        try:
            with self.call("garden", "FullSnapshot", service.removesuffix("-client"), write=True):
                return Response({"kind": "Full", "isFinal": request.query.get("final") == "true"})
        except CloudError as error:
            return Response({"message": error.message}, error.status)
