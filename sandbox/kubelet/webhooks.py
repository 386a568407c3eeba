"""Answers for Gardener's webhook servers, which fail closed and so must not be left without one."""

from sandbox.core.kube import Object
from sandbox.core.web import Request, Response

_CONFIRMATION = "confirmation.gardener.cloud/deletion"


def handle(request: Request) -> Response:
    review = request.json()
    answer = {"apiVersion": review["apiVersion"], "kind": review["kind"]}
    if review["kind"] == "SubjectAccessReview":
        # No opinion, which leaves the verdict to RBAC.
        return Response({**answer, "status": {"allowed": False}})
    verdict = _admit(request.path, review["request"])
    return Response({**answer, "response": {"uid": review["request"]["uid"], **verdict}})


def _admit(path: str, request: Object) -> Object:
    if path.endswith("/validate-crd-deletion"):
        annotations = request["oldObject"]["metadata"].get("annotations", {})
        if annotations.get(_CONFIRMATION) != "true":
            return {"allowed": False, "status": {"code": 403, "message": f'must have a "{_CONFIRMATION}" annotation'}}
    return {"allowed": True}
