"""What each phase of a rotation does, and what it asks of others, in words for a reviewer."""

from stacks.garden.record import Credential, GardenRecord, Phase
from stacks.garden.rotation import TITLES, WORDS, unfinished

_PREPARING = {
    Credential.CA: (
        "six new CAs are trusted beside the old ones, client certificates move to them, "
        "and every Seed is asked to renew its gardenlet's kubeconfig"
    ),
    Credential.SERVICE_ACCOUNT_KEY: (
        "a new key signs tokens while both keys verify them, the components get new tokens, "
        "and every Seed is asked to renew its garden access secrets"
    ),
    Credential.ENCRYPTION_KEY: (
        "both API servers roll out twice, to learn the new key and then to write with it, "
        "and every encrypted object is rewritten"
    ),
}
_COMPLETING = {
    Credential.CA: "servers move to the new CAs, and the old ones are no longer trusted and are deleted",
    Credential.SERVICE_ACCOUNT_KEY: "the old key is deleted, and the tokens that it signed stop working",
    Credential.ENCRYPTION_KEY: "the old key is deleted, and etcd backups from before the rotation become unreadable",
}
_CLIENTS = {
    Credential.CA: (
        "everyone who holds a kubeconfig for the virtual cluster, such as people, CI jobs and the dashboard, "
        "must fetch the new CA bundle and a new client certificate"
    ),
    Credential.SERVICE_ACCOUNT_KEY: "everyone who holds a service-account token must request a new one",
    Credential.ENCRYPTION_KEY: "no client has to act, but copy the old key if older etcd backups must stay readable",
}


def rotation_notes(record: GardenRecord) -> list[str]:
    notes = []
    for credential, word in WORDS.items():
        phase, clients = record.phase(credential), _CLIENTS[credential]
        opening = f"The rotation of the {TITLES[credential]} is {phase}"
        if phase is Phase.PREPARING:
            notes.append(f"{opening}: {_PREPARING[credential]}. Before it is completed, {clients}.")
        elif phase is Phase.PREPARED:
            notes.append(f"{opening}. With rotate-{word}-complete, {_COMPLETING[credential]}. Before that, {clients}.")
        elif phase is Phase.COMPLETING:
            notes.append(f"{opening}: {_COMPLETING[credential]}. By now, {clients}.")
    if Credential.OBSERVABILITY in unfinished(record):
        notes.append("The observability password is replaced in one step. Users of the dashboards need the new one.")
    return notes
