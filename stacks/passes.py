"""The steps of a pass that every door shares."""

from collections.abc import Callable
from dataclasses import replace

from stacks.errors import StackwrightError
from stacks.system import AnyPlan, AnySystem, Context, Effect, Plan

_MOST_ROUNDS = 25


def make_plan(system: AnySystem, context: Context) -> AnyPlan:
    """Loads, observes and decides. It changes nothing."""
    context = replace(context, named_for=system.root_ref(context.root))
    return _decide(system, context, system.load(context))


def perform_effects(system: AnySystem, plan: AnyPlan, on_effect: Callable[[Effect], None] = lambda _: None) -> AnyPlan:
    """Performs each effect once, deciding again after each round, since effects change what is observed."""
    performed: set[str] = set()
    for _ in range(_MOST_ROUNDS):
        due = [effect for effect in plan.decision.effects if effect.describe() not in performed]
        if not due:
            return plan
        for effect in due:
            on_effect(effect)
            system.perform(plan, effect)
            performed.add(effect.describe())
        plan = _decide(system, plan.context, plan.spec)
    raise StackwrightError(f"{plan.context.root.ref} still has new effects after {_MOST_ROUNDS} rounds.")


def _decide(system: AnySystem, context: Context, spec: object) -> AnyPlan:
    observed = system.observe(context, spec)
    decision = system.decide(spec, observed, context.clock())
    return Plan(context=context, spec=spec, observed=observed, decision=decision)
