from types import SimpleNamespace

from automation.driver.results import FieldChange, Op, Rendering, Resource
from automation.review.comparison import compare
from stacks.system import Decision


class Explainer:
    def explain(self, args, op, resource_type, name, paths):
        return {"replace": "the address is lost", "delete": f"gone from {args}"}.get(op)


def resource(name, precious=False, secret_digests=None, **inputs):
    return Resource(
        urn=name, type="a:b:C", name=name, inputs=inputs, precious=precious, secret_digests=secret_digests or {}
    )


def rendering(args, *resources):
    return Rendering(plan=SimpleNamespace(decision=Decision(args=args)), stack="a", resources=resources)


def test_steps_between_two_renders():
    old = rendering("old", resource("same", id="[unknown]"), resource("gone"), resource("eip", True, tags={"a.b": 1}))
    new = rendering("new", resource("same", id="[unknown]"), resource("fresh"), resource("eip", True, tags={"a.b": 2}))
    assert [(step.op, step.name, step.paths, step.meaning) for step in compare(Explainer(), old, new)] == [
        (Op.CREATE, "fresh", [], None),
        (Op.UPDATE, "eip", ['tags["a.b"]'], "If it is replaced: the address is lost"),
        (Op.DELETE, "gone", [], "gone from new"),
    ]


def test_a_changed_secret_shows_as_a_change_without_its_value():
    def with_password(digest):
        return rendering("args", resource("db", secret_digests={"password": digest}, password="[secret]"))

    assert compare(Explainer(), with_password("one"), with_password("one")) == []
    (step,) = compare(Explainer(), with_password("one"), with_password("two"))
    assert step.changes == [FieldChange(path="password", old="[secret]", new="[secret]")]


def test_a_pass_that_leaves_the_stack_alone_deletes_nothing():
    assert compare(Explainer(), rendering("old", resource("kept")), rendering(None)) == []
