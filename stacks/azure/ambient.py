"""The person's own login or CI identity, found as the provider finds it: `ARM_*` variables, then the Azure CLI."""

import json
import os
import subprocess
from functools import cache
from typing import Any

from stacks.errors import Remedy, StackwrightError

_CLI_SECONDS = 60


def ambient_subscription() -> str:
    return os.environ.get("ARM_SUBSCRIPTION_ID") or _default_subscription()


def cli_token(subscription_id: str, scope: str) -> str:
    return str(_az("get-access-token", "--subscription", subscription_id, "--scope", scope)["accessToken"])


@cache
def _default_subscription() -> str:
    return str(_az("show")["id"])


def _az(*arguments: str) -> Any:
    command = ["az", "account", *arguments, "--output", "json"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_CLI_SECONDS, check=True)
        return json.loads(done.stdout)
    except subprocess.CalledProcessError as error:
        reason = error.stderr.strip().partition("\n")[0]
    except FileNotFoundError:
        reason = "the Azure CLI is not installed"
    except (subprocess.TimeoutExpired, ValueError):
        reason = "the Azure CLI gave no usable answer"
    raise StackwrightError(
        f"There is no ambient Azure login: {reason}. Run `az login`, or set ARM_SUBSCRIPTION_ID, ARM_TENANT_ID "
        "and ARM_CLIENT_ID with a secret, a certificate or an OIDC token.",
        remedy=Remedy.PERSON,
        code="NoCredentials",
    )
