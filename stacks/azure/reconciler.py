"""The steps of a pass that read or write, joined to one connection to Azure."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from stacks.azure import ids, performing
from stacks.azure.children import children_in_azure, children_in_files
from stacks.azure.credentials import Credentials
from stacks.azure.effects import ArmAction, Conclude, CreateDirectly, RemoveExports
from stacks.azure.exports.store import ExportStore
from stacks.azure.loading import Loader
from stacks.azure.locator import Locator
from stacks.azure.observation import observe_resource, read_resource
from stacks.azure.replies import adoption_outputs
from stacks.azure.settings import AzureSettings
from stacks.azure.spec import Observed, Spec, StackArgs
from stacks.azure.table import KindTable
from stacks.errors import StackwrightError
from stacks.system import Context, Found, Mode, Plan, Wanted

if TYPE_CHECKING:
    from stacks.azure.arm import Arm, Connection

AzurePlan = Plan[Spec, Observed, StackArgs]


class Reconciler:
    def __init__(self, settings: AzureSettings, table: KindTable) -> None:
        self._settings = settings
        self._table = table

    def load(self, context: Context) -> Spec:
        return Loader(context, self._settings, self._table).load()

    def observe(self, context: Context, spec: Spec) -> Observed:
        if spec.awaited and context.mode is Mode.APPLY:
            raise spec.awaited[0]
        observed = Observed()
        if spec.credential and spec.is_located:
            observed = observe_resource(context, spec, self.arm(spec))
        # Children are left out of a routine pass, where each new one would change the fingerprint.
        if context.mode is not Mode.APPLY or _is_moved(spec, observed):
            observed = replace(observed, children=self._children(context, spec, observed))
        return observed

    def perform(self, plan: AzurePlan, effect: Any) -> None:
        context, spec = plan.context, plan.spec
        match effect:
            case ArmAction():
                performing.act(effect, self.arm(spec))
            case CreateDirectly():
                performing.create_directly(spec, plan.observed, self.arm(spec))
            case Conclude():
                performing.conclude(context, spec, self.arm(spec))
            case RemoveExports():
                ExportStore(context, spec).remove()

    def find(self, plan: AzurePlan, wanted: Wanted) -> Sequence[Found]:
        spec, args = plan.spec, plan.decision.args
        if args is None or not plan.observed.looked or wanted.type != spec.payload.resource.token:
            return ()
        payload = replace(spec.payload, inputs=args.resource.inputs)
        # An interrupted create may be of an earlier name.
        id_ = spec.id if spec.payload.is_generic else spec.row.template.fill(wanted.inputs, spec.subscription_id)
        reply = plan.observed.reply if ids.same_id(id_, spec.id) else read_resource(spec, self.arm(spec), id_)
        if reply is None:
            return ()
        return [Found(id=str(reply.get("id") or id_), outputs=adoption_outputs(reply, spec.row, payload))]

    def arm(self, spec: Spec) -> "Arm":
        from stacks.azure.arm import Arm

        if spec.credential is None:
            raise StackwrightError(f"{spec.root.ref} has no Azure credential.")
        return Arm(self._connection, spec.credential)

    @cached_property
    def _connection(self) -> "Connection":
        from stacks.azure.arm import Connection

        return Connection(self._settings)

    def _children(self, context: Context, spec: Spec, observed: Observed) -> list[str]:
        if observed.reply is not None:
            is_doomed = spec.deleting or _is_moved(spec, observed)
            found = children_in_azure(spec.id, self.arm(spec), self._table, at_any_depth=is_doomed)
            return sorted(f"{ids.type_of(id_).partition('/')[2]} {ids.name_of(id_)}" for id_ in found)
        if context.mode is not Mode.OFFLINE:
            return []
        locator = Locator(context, self._table, Credentials(context, self._settings))
        return sorted(f"{child.kind} {child.name}" for child in children_in_files(context, locator))


def _is_moved(spec: Spec, observed: Observed) -> bool:
    locations = (spec.payload.inputs.get("location"), (observed.reply or {}).get("location"))
    return all(locations) and len({str(location).replace(" ", "").lower() for location in locations}) > 1
