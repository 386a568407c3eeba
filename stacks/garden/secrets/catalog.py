"""Decides which key Secrets a Garden needs now, and which of them are still to be made. Pure."""

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from components.garden import names
from stacks.errors import Remedy, StackwrightError
from stacks.garden import encryption
from stacks.garden.record import Checkpoint, Credential, GardenRecord, Phase, Rotation
from stacks.garden.secrets import recipes
from stacks.garden.secrets.inventory import CHECKSUM_LABEL, DONOR_LABEL, Inventory
from stacks.garden.secrets.recipes import Certificate, Recipe, Request
from stacks.garden.spec import GardenSpec

RUNTIME_CA = "ca-garden-runtime"
ADMIN_CERTIFICATE = "stackwright-admin"
STATIC_TOKEN = "kube-apiserver-static-token"
IRREPLACEABLE = {
    Credential.CA: ("ca", "ca-client", "ca-etcd", "ca-etcd-peer", "ca-front-proxy", "ca-gardener"),
    Credential.SERVICE_ACCOUNT_KEY: ("service-account-key",),
    Credential.ENCRYPTION_KEY: tuple(f"{server}-etcd-encryption-key" for server in encryption.SERVERS),
}

_DASHBOARDS = ("alertmanager", "plutono")
_RUNTIME_CA_OVERLAP = timedelta(hours=24)


@dataclass(frozen=True, kw_only=True)
class KeyPlan:
    names: Mapping[str, str]
    """The Secret to use for each purpose."""
    missing: Sequence[Request]
    """Each comes after those that it is made from."""
    irreplaceable: Mapping[str, tuple[str, ...]]
    unused: Sequence[str]
    next_renewal: datetime | None


@dataclass(frozen=True)
class _Pair:
    """A key and, while both are trusted, the one that it replaces."""

    current: str
    old: str | None = None

    @property
    def both(self) -> tuple[str, ...]:
        return (self.current, self.old) if self.old else (self.current,)

    @property
    def longest_trusted(self) -> str:
        return self.old or self.current


def plan_keys(
    spec: GardenSpec, record: GardenRecord, inventory: Inventory, now: datetime, wildcard: str | None = None
) -> KeyPlan:
    planner = _Planner(spec, record, inventory, now)
    planner.plan_authorities()
    planner.plan_control_plane()
    planner.plan_etcd()
    planner.plan_encryption()
    planner.plan_runtime(wildcard)
    return planner.result()


class _Planner:
    def __init__(self, spec: GardenSpec, record: GardenRecord, inventory: Inventory, now: datetime) -> None:
        self._spec = spec
        self._virtual = spec.garden.virtual_cluster
        self._record = record
        self._inventory = inventory
        self._now = now
        self._names: dict[str, str] = {}
        self._pairs: dict[str, _Pair] = {}
        self._missing: list[Request] = []
        self._renewals: list[datetime] = []

    def result(self) -> KeyPlan:
        used = {*self._names.values(), *(name for pair in self._pairs.values() for name in pair.both)}
        # A newer gardener-operator keeps keys for components that we do not run, and those are not ours to delete.
        known = {*self._names, *(f"{dashboard}-tls" for dashboard in _DASHBOARDS), "vpa-admission-controller-server"}
        stored = self._inventory.secrets.values()
        return KeyPlan(
            names=self._names,
            missing=self._missing,
            irreplaceable={purpose: self._pairs[purpose].both for group in IRREPLACEABLE.values() for purpose in group},
            unused=sorted(secret.name for secret in stored if secret.name not in used and secret.purpose in known),
            next_renewal=min((time for time in self._renewals if time > self._now), default=None),
        )

    def plan_authorities(self) -> None:
        rotation = self._record.rotation(Credential.CA)
        for purpose in IRREPLACEABLE[Credential.CA]:
            self._bundle(purpose, self._rotated(purpose, recipes.Authority(), rotation))
        self._rotated(
            STATIC_TOKEN, recipes.HealthCheckToken(), Rotation(last_initiation_time=rotation.last_initiation_time)
        )
        signing = self._record.rotation(Credential.SERVICE_ACCOUNT_KEY)
        key = self._rotated("service-account-key", recipes.SigningKey(), signing)
        self._derived(
            "service-account-key-bundle", recipes.Bundle(members=key.both, member_key="id_rsa", key="bundle.key")
        )

    def plan_control_plane(self) -> None:
        """Servers keep the old CA until every client trusts the new one. Clients move at once."""
        ca, clients, gardener = (self._pairs[purpose] for purpose in ("ca", "ca-client", "ca-gardener"))
        addresses = (str(ipaddress.ip_network(text).network_address + 1) for text in self._virtual.networking.services)
        hosts = (*names.service_hosts("kubernetes", "default"), *names.api_hosts(self._virtual.domains), *addresses)
        self._server("kube-apiserver", ca.longest_trusted, names.KUBE_APISERVER, hosts)
        self._server("kube-controller-manager-server", ca.longest_trusted, names.KUBE_CONTROLLER_MANAGER)
        self._server(f"{names.VIRTUAL_RESOURCE_MANAGER}-server", ca.longest_trusted, names.VIRTUAL_RESOURCE_MANAGER)
        aggregated = names.service_hosts(names.GARDENER_APISERVER, "kube-system")
        self._server("gardener-apiserver", gardener.longest_trusted, names.GARDENER_APISERVER, aggregated)
        # Its only client, the API server, rolls out before it, and would otherwise drop the old CA too early.
        self._server("gardener-admission-controller-cert", gardener.current, names.ADMISSION_CONTROLLER)
        self._client("kube-aggregator", self._pairs["ca-front-proxy"].current, "system:kube-aggregator")
        manager = self._client("resource-manager-client", clients.current, names.RESOURCE_MANAGER_USER)
        # Ours has to work before a rollout as well as after it.
        admin = Certificate(
            signer=clients.longest_trusted,
            common_name="stackwright",
            organization="system:masters",
            client=True,
            days=30,
        )
        self._derived(ADMIN_CERTIFICATE, admin)
        internal = recipes.Kubeconfig(server=f"https://{names.KUBE_APISERVER}", ca_bundle=self._names["ca-bundle"])
        self._derived("generic-token-kubeconfig", replace(internal, token_file=f"{names.TOKEN_DIRECTORY}/token"))
        self._derived("resource-manager-kubeconfig", replace(internal, client_certificate=manager))
        authorizer = f"https://{names.ADMISSION_CONTROLLER}/webhooks/auth/seed"
        self._derived(
            "seed-authorizer-kubeconfig",
            recipes.Kubeconfig(server=authorizer, ca_bundle=self._names["ca-gardener-bundle"]),
        )

    def plan_etcd(self) -> None:
        ca, peers = self._pairs["ca-etcd"], self._pairs["ca-etcd-peer"]
        self._client("etcd-client", ca.current, "etcd-client")
        # A member is both client and server to its peers, so all must trust the new CA before one presents it.
        untrusted = (
            self._record.phase(Credential.CA) is Phase.PREPARING
            and Checkpoint.PEER_CA_TRUSTED not in self._record.checkpoints
        )
        for role in names.ETCD_ROLES:
            etcd = names.etcd_name(role)
            members = names.service_hosts(f"*.{etcd}-peer")
            hosts = (f"{etcd}-local", *names.service_hosts(f"{etcd}-client"), *members)
            server = Certificate(signer=ca.longest_trusted, common_name="etcd-server", hosts=hosts, client=True)
            self._derived(f"etcd-server-{role}", server)
            if self._virtual.highly_available:
                signer = peers.longest_trusted if untrusted else peers.current
                hosts = (*names.service_hosts(f"{etcd}-peer"), *members)
                self._derived(f"etcd-peer-server-{role}", replace(server, signer=signer, hosts=hosts))

    def plan_encryption(self) -> None:
        rotation = self._record.rotation(Credential.ENCRYPTION_KEY)
        # No replica may write with the new key until every replica can read it.
        learning = rotation.phase is Phase.PREPARING and Checkpoint.NEW_KEY_KNOWN not in self._record.checkpoints
        wanted = encryption.wanted_resources(self._spec.garden)
        for server in encryption.SERVERS:
            keys = self._rotated(f"{server}-etcd-encryption-key", recipes.EncryptionKey(), rotation).both
            covered = encryption.coverage(server, self._record, wanted)
            configuration = recipes.EncryptionConfiguration(
                keys=keys[::-1] if learning else keys, encrypted=covered.encrypted, readable=covered.readable
            )
            self._derived(f"{server}-etcd-encryption-configuration", configuration)

    def plan_runtime(self, wildcard: str | None) -> None:
        ca = self._runtime_authority()
        self._bundle(RUNTIME_CA, ca)
        self._server(f"{names.RESOURCE_MANAGER}-server", ca.current, names.RESOURCE_MANAGER)
        runtime = self._spec.garden.runtime_cluster
        if runtime.vpa:
            self._server("vpa-admission-controller-server", ca.current, names.VPA_WEBHOOK)
        self._rotated("observability-ingress", recipes.Password(), self._record.rotation(Credential.OBSERVABILITY))
        for dashboard in _DASHBOARDS if self._spec.observability else ():
            if wildcard:
                self._names[f"{dashboard}-tls"] = wildcard
            else:
                hosts = (f"{dashboard}-garden.{runtime.ingress.names[0]}",)
                certificate = Certificate(signer=ca.longest_trusted, common_name=dashboard, hosts=hosts, days=730)
                self._derived(f"{dashboard}-tls", certificate)

    def _rotated(self, purpose: str, recipe: Recipe, rotation: Rotation) -> _Pair:
        """A key that changes only when a rotation starts. Whoever made the stored one, it is found by its labels."""
        stored = self._inventory.versions(purpose)
        start = rotation.last_initiation_time
        newest = stored[0] if stored else None
        if newest and (start is None or (newest.rotation_start is not None and newest.rotation_start >= start)):
            current, earlier = newest.name, stored[1:]
            self._renewals.extend([newest.renew_at] if newest.renew_at else [])
        else:
            donor = None if stored else self._donor(purpose)
            current = self._create(Request(purpose=purpose, recipe=recipe, rotation_start=start, donor=donor))
            earlier = stored
        self._names[purpose] = current
        self._pairs[purpose] = _Pair(current, earlier[0].name if earlier and rotation.keeps_old else None)
        return self._pairs[purpose]

    def _runtime_authority(self) -> _Pair:
        """It renews itself. Nobody outside the cluster has to trust it, so a lost one is simply made again."""
        stored = self._inventory.versions(RUNTIME_CA)
        request = Request(purpose=RUNTIME_CA, recipe=recipes.Authority(days=30))
        if not stored:
            lost = self._inventory.versions(f"{RUNTIME_CA}-bundle")
            pair = _Pair(self._create(replace(request, rotation_start=self._now if lost else None)))
        elif stored[0].is_due(self._now):
            pair = _Pair(self._create(replace(request, rotation_start=stored[0].renew_at)), stored[0].name)
        else:
            overlap_ends = stored[0].issued_at + _RUNTIME_CA_OVERLAP
            pair = _Pair(stored[0].name, stored[1].name if stored[1:] and self._now < overlap_ends else None)
            self._renewals.append(overlap_ends if pair.old else stored[0].renew_at or overlap_ends)
        self._names[RUNTIME_CA], self._pairs[RUNTIME_CA] = pair.current, pair
        return pair

    def _derived(self, purpose: str, recipe: Recipe) -> str:
        """A Secret that is made again whenever its recipe changes or it nears its expiry."""
        request = Request(purpose=purpose, recipe=recipe)
        stored = (s for s in self._inventory.versions(purpose) if s.labels.get(CHECKSUM_LABEL) == request.checksum)
        newest = next(stored, None)
        if newest is None or newest.is_due(self._now):
            self._names[purpose] = self._create(replace(request, rotation_start=newest.renew_at if newest else None))
        else:
            self._names[purpose] = newest.name
            self._renewals.extend([newest.renew_at] if newest.renew_at else [])
        return self._names[purpose]

    def _bundle(self, purpose: str, ca: _Pair) -> None:
        self._derived(f"{purpose}-bundle", recipes.Bundle(members=ca.both, member_key="ca.crt", key="bundle.crt"))

    def _server(self, purpose: str, signer: str, service: str, hosts: tuple[str, ...] = ()) -> None:
        self._derived(
            purpose, Certificate(signer=signer, common_name=service, hosts=(*names.service_hosts(service), *hosts))
        )

    def _client(self, purpose: str, signer: str, user: str) -> str:
        return self._derived(purpose, Certificate(signer=signer, common_name=user, client=True))

    def _create(self, request: Request) -> str:
        self._missing.append(request)
        return request.name

    def _donor(self, purpose: str) -> str | None:
        donors = self._inventory.donors.get(purpose, ())
        if len(donors) > 1:
            message = f"The Secrets {', '.join(donors)} all have the label {DONOR_LABEL}={purpose}. Keep it on one."
            raise StackwrightError(message, remedy=Remedy.PERSON, code="AmbiguousSecret")
        return donors[0] if donors else None


def lost_keys(record: GardenRecord, inventory: Inventory, *, has_data: bool) -> list[str]:
    """The keys that stored data or clients depend on, and that are gone. Making them again would hide the loss."""
    lost = []
    for credential, purposes in IRREPLACEABLE.items():
        for purpose in purposes:
            recorded = record.keys.get(purpose, ())
            needed = recorded[:1] if record.phase(credential) is Phase.COMPLETING else recorded
            lost += [name for name in needed if name not in inventory.secrets]
            if has_data and not (recorded or inventory.versions(purpose) or purpose in inventory.donors):
                lost.append(f"{purpose}-*")
    return lost
