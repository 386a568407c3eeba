"""The simulated Infisical, as Infisical's own Python SDK sees it."""

from datetime import datetime, timedelta

import pytest

from tests.stacks.secret_sync.organization import Organization

pytestmark = pytest.mark.slow

WHERE = {"project_slug": "shop", "environment_slug": "dev"}


@pytest.fixture
def organization(clouds):
    return Organization(clouds)


@pytest.fixture
def sdk(organization):
    return organization.official_client()


def refused(status, text):
    from infisical_sdk.infisical_requests import APIError

    return pytest.raises(APIError, match=text, check=lambda error: error.status_code == status)


def test_a_leases_life(sdk, organization, clouds):
    leases = sdk.dynamic_secrets.leases
    made = leases.create("DB", **WHERE)
    created = datetime.fromisoformat(made.lease.createdAt)
    assert datetime.fromisoformat(made.lease.expireAt) - created == timedelta(hours=1)
    assert (set(made.data), made.dynamicSecret.maxTTL) == ({"DB_USERNAME", "DB_PASSWORD"}, "4h")
    assert leases.get(made.lease.id, **WHERE).dynamicSecret.name == "db"
    assert made.data["DB_PASSWORD"] not in str(clouds.inventory("infisical", organization.account))

    renewed = leases.renew(made.lease.id, **WHERE, ttl="2.5 hours")
    assert datetime.fromisoformat(renewed.expireAt) - created == timedelta(hours=3.5)
    with refused(400, "exceed the maximum allowed lease duration"):
        leases.renew(made.lease.id, **WHERE)
    organization.set_secrets({}, path="/other")
    with refused(404, "Dynamic secret lease with ID"):
        leases.get(made.lease.id, **WHERE, path="/other/")

    clouds.advance_clock(timedelta(hours=3.5))
    assert clouds.inventory("infisical", organization.account) == []
    with refused(404, "Dynamic secret lease with ID"):
        leases.revoke(made.lease.id, **WHERE)


def test_bad_ttls(sdk):
    with refused(400, "larger than max TTL"):
        sdk.dynamic_secrets.leases.create("db", **WHERE, ttl="5h")
    with refused(422, "1min"):
        sdk.dynamic_secrets.leases.create("db", **WHERE, ttl="59999")


def test_a_revocation_can_fail_with_200(sdk, organization):
    organization.set_dynamic_secret(stuck=True)
    lease = sdk.dynamic_secrets.leases.create("db", **WHERE).lease
    assert sdk.dynamic_secrets.leases.revoke(lease.id, **WHERE).status == "Failed to delete"
    assert len(organization.leases()) == 1
    sdk.dynamic_secrets.leases.revoke(lease.id, **WHERE, is_forced=True)
    assert organization.leases() == []


def test_secrets_imports_references_and_tags(sdk, organization):
    organization.set_secrets({"HOST": "db.test"}, environment="prod", path="/shared")
    organization.set_secrets({"URL": "${USER}@${prod.shared.HOST}", "USER": "app"}, path="/app")
    organization.set_secrets({"DEEP": "x"}, path="/app/deep", tags=["backend"])
    organization.set_secrets({"NEIGHBOUR": "x"}, path="/apple")
    organization.control("set_imports", project="shop", path="/app", sources=[("prod", "/shared")])

    def listed(**options):
        reply = sdk.secrets.list_secrets(**WHERE, secret_path="/app", **options)
        return {secret.secretKey: secret.secretValue for secret in reply.secrets}, reply.imports

    values, [imported] = listed()
    assert values == {"URL": "app@db.test", "USER": "app"}
    assert (imported.environment, imported.secretPath) == ("prod", "/shared")
    assert listed(expand_secret_references=False)[0]["URL"] == "${USER}@${prod.shared.HOST}"
    assert set(listed(recursive=True)[0]) == {"URL", "USER", "DEEP"}
    assert set(listed(recursive=True, tag_filters=["backend"])[0]) == {"DEEP"}
    assert sdk.secrets.get_secret_by_name("HOST", secret_path="/app", **WHERE).secretValue == "db.test"
    with refused(404, "Folder"):
        sdk.secrets.list_secrets(**WHERE, secret_path="/none")


def test_tokens_expire_and_wrong_secrets_lock_the_client_out(sdk, organization, clouds):
    log_in = sdk.auth.universal_auth.login
    clouds.freeze_clock(clouds.now() + timedelta(days=30))
    with refused(403, "token has expired"):
        sdk.secrets.list_secrets(**WHERE, secret_path="/")
    for _ in range(3):
        with refused(401, "Invalid credentials"):
            log_in(organization.account, "wrong")
    with refused(401, "temporarily locked"):
        log_in(*organization.credentials.values())

    clouds.advance_clock(timedelta(seconds=300))
    log_in(*organization.credentials.values())
    clouds.control("infisical", "revoke_tokens", identity_id=organization.account)
    with refused(401, "revoked"):
        sdk.secrets.list_secrets(**WHERE, secret_path="/")
