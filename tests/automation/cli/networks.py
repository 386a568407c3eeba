"""The basic Alicloud example, under names and keys that no other test uses."""

from dataclasses import dataclass, field

from sandbox.alicloud.accounts import account_of
from stacks.manifests.document import ObjectRef
from stacks.naming import stack_name
from tests.support.names import EXAMPLES, unique

KEY_SECRET = "example-secret-that-opens-no-real-account"
MOVE_ZONE = ("10.60.0.0/19", "10.60.32.0/19")
ADD_ZONE = (
    "workers: 10.60.0.0/19\n",
    "workers: 10.60.0.0/19\n        - {name: cn-beijing-g, workers: 10.60.64.0/19}\n",
)


@dataclass(frozen=True)
class Network:
    namespace: str = field(default_factory=lambda: unique("shoot"))

    @property
    def key_id(self):
        return f"KeyOfTheTestNamed{self.namespace.replace('-', '')}"

    @property
    def account(self):
        return account_of(self.key_id)

    def stack(self, environment):
        return stack_name(
            environment, ObjectRef("extensions.gardener.cloud", "Infrastructure", self.namespace, "network")
        )

    def text(self, *edits):
        """Each edit is the text to find and the text to put in its place."""
        text = (EXAMPLES / "alicloud/basic.yaml").read_text()
        for old, new in (("shoot--demo--basic", self.namespace), ("ExampleKeyForBasic", self.key_id), *edits):
            assert old in text
            text = text.replace(old, new)
        return text

    def write(self, path, *edits):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(*edits))
        return path


def annotated(line):
    return "  name: network\n", f"  name: network\n  annotations:\n    {line}\n"
