"""The checks of gardener-operator's admission webhook, as a policy that needs no server."""

import json

from components.garden.args import Manifest
from components.garden.base import GardenComponent
from components.garden.names import DELETION_ANNOTATION, OPERATION_ANNOTATION
from components.garden.objects import manifest, webhook_rule

_NAME = "garden.stackwright.dev"
_API_VERSION = "admissionregistration.k8s.io/v1"
_ROTATIONS = {
    "ca": "certificateAuthorities",
    "serviceaccount-key": "serviceAccountKey",
    "etcd-encryption-key": "etcdEncryptionKey",
}


def _annotation(variable: str, key: str) -> str:
    return f"({variable} == null ? '' : {variable}.metadata.?annotations[?'{key}'].orValue(''))"


def _order_checks() -> list[Manifest]:
    checks = []
    for word, field in _ROTATIONS.items():
        phase = f"oldObject.?status.?credentials.?rotation.?{field}.?phase.orValue('')"
        for step, allowed, wording in (
            ("start", ["", "Completed"], "under way"),
            ("complete", ["Prepared"], "not Prepared"),
        ):
            operations = [f"rotate-{word}-{step}", f"rotate-credentials-{step}"]
            checks.append(
                {
                    "expression": f"!(variables.requested in {operations}) || {phase} in {allowed}",
                    "message": f"cannot {step} the rotation of {field} while it is {wording}",
                }
            )
    return checks


class GardenPolicy(GardenComponent):
    component = "garden-policy"

    def declare(self) -> None:
        new, old = (_annotation(variable, OPERATION_ANNOTATION) for variable in ("object", "oldObject"))
        requested = f"{new} == {old} ? '' : {new}"
        confirmed = f"{_annotation('oldObject', DELETION_ANNOTATION)}.lowerAscii() in ['true', 't', '1']"
        validations = [
            {
                "expression": f"request.operation != 'DELETE' || {confirmed}",
                "message": f"a Garden is deleted only with the annotation {DELETION_ANNOTATION}=true",
                "reason": "Forbidden",
            },
            *_order_checks(),
        ]
        gardens = webhook_rule("UPDATE DELETE", "operator.gardener.cloud", "gardens", "*")
        spec = {
            "failurePolicy": "Fail",
            "matchConstraints": {"resourceRules": [gardens]},
            # Unlike resourceNames, this also matches the deletion of a whole collection.
            "matchConditions": [
                {"name": "ours", "expression": f"oldObject.metadata.name == {json.dumps(self.args.name)}"}
            ],
            "variables": [{"name": "requested", "expression": requested}],
            "validations": validations,
        }
        enforced = {"policyName": _NAME, "validationActions": ["Deny"]}
        self.add(
            manifest(_API_VERSION, "ValidatingAdmissionPolicy", _NAME, None, spec=spec),
            manifest(_API_VERSION, "ValidatingAdmissionPolicyBinding", _NAME, None, spec=enforced),
        )
