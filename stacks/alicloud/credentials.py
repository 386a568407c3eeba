"""Reads an access key from a Secret."""

import re

from pydantic import SecretStr

from components.alicloud.args import AccessKey
from components.values import UNKNOWN
from stacks.errors import InputError, MissingInputError, Problem
from stacks.manifests.document import Document
from stacks.manifests.secrets import SecretValue, secret_value
from stacks.system import Context, Mode

_FORMS = {
    "accessKeyID": (re.compile(r"[A-Za-z0-9._=]{16,128}"), "16 to 128 letters, digits and ._= characters"),
    "accessKeySecret": (re.compile(r"[^\r\n].{28,}[^\r\n]", re.DOTALL), "30 or more characters"),
}


def read_access_key(context: Context, namespace: str, name: str, if_missing: Problem) -> AccessKey:
    """Offline, what is absent is only worth a warning: keys are seldom kept beside the manifests."""
    secret = context.lookup.get("v1", "Secret", name, namespace)
    if secret is not None:
        return _read(context, secret)
    if context.mode is not Mode.OFFLINE:
        raise MissingInputError(if_missing)
    context.warn(if_missing)
    return AccessKey(id=UNKNOWN, secret=UNKNOWN)


def _read(context: Context, secret: Document) -> AccessKey:
    offline = context.mode is Mode.OFFLINE
    values = {key: secret_value(secret, key, offline=offline) for key in _FORMS}
    problems = [problem for key, value in values.items() if (problem := _malformed(secret, key, value))]
    if missing := [key for key, value in values.items() if value is None]:
        problem = secret.problem(("data",), f"has no {' and no '.join(missing)}", "Add the account's access key.")
        if offline:
            context.warn(problem)
        else:
            problems.append(problem)
    if problems:
        raise InputError(problems)
    return AccessKey(id=values["accessKeyID"] or UNKNOWN, secret=values["accessKeySecret"] or UNKNOWN)


def _malformed(secret: Document, key: str, value: SecretValue | None) -> Problem | None:
    pattern, form = _FORMS[key]
    if not isinstance(value, SecretStr) or pattern.fullmatch(value.get_secret_value()):
        return None
    path = ("stringData" if secret.get("stringData", key) is not None else "data", key)
    text = value.get_secret_value()
    if text != text.strip("\r\n"):
        return secret.problem(path, "starts or ends with a line break", "Encode it with `printf %s`, not `echo`.")
    return secret.problem(path, f"must be {form}")
