"""Checkpoint entries for tests that need no engine."""

from automation.driver.state import ROOT_TYPE, State

PREFIX = "urn:pulumi:stack::stackwright::"
ROOT = {"urn": f"{PREFIX}{ROOT_TYPE}::stackwright-stack", "type": ROOT_TYPE, "custom": False, "inputs": {}}
PROVIDER = {
    "urn": f"{PREFIX}pulumi:providers:cloud::cloud",
    "type": "pulumi:providers:cloud",
    "custom": True,
    "id": "provider-1",
    "parent": ROOT["urn"],
    "inputs": {"region": "north"},
}
THING = "cloud:index:Thing"


def urn(name):
    return f"{PREFIX}{THING}::{name}"


def thing(name, id_=None, *, uses=(), inputs=None, **fields):
    return {
        "urn": urn(name),
        "type": THING,
        "custom": True,
        "parent": ROOT["urn"],
        "provider": f"{PROVIDER['urn']}::{PROVIDER['id']}",
        "inputs": inputs or {"name": name},
        "dependencies": [urn(other) for other in uses],
        "propertyDependencies": {"name": [urn(other) for other in uses]},
        **({"id": id_} if id_ else {}),
        **fields,
    }


def state(*things, creating=()):
    pending = [{"type": "creating", "resource": entry} for entry in creating]
    return State({"version": 3, "deployment": {"resources": [ROOT, PROVIDER, *things], "pending_operations": pending}})
