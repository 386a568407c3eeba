import pytest

from stacks.expressions import cel
from stacks.expressions.cel_rules import RuleFailure, check_rules, compile_problems

SELF = {"name": "web", "ports": [80, 443], "tags": {"a": "1"}}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ('"%s:%d".format([self.name, self.ports[0]])', "web:80"),
        ('self.?missing.orValue("x") + ["a", "b"].join("-").replace("-", "+")', "xa+b"),
        ('self.tags.transformMap(k, v, v + "!")', {"a": "1!"}),
        ("self.tags.transformMapEntry(k, v, {v: k})", {"1": "a"}),
        ("self.tags.all(k, v, k != v) && sets.contains(self.ports, [80])", True),
        ("[self.ports.sum(), self.ports.min(), self.ports.max()]", [523, 80, 443]),
        ("[self.ports.isSorted(), [2, 1].isSorted()]", [True, False]),
        ('["::1", "1.2.3", "01.2.3.4", "::ffff:1.2.3.4"].map(x, isIP(x))', [True, False, False, False]),
        ('ip("::1").family() == 6 && ip("::1") == ip("0::1") && !ip.isCanonical("0::1")', True),
        ('["10.0.0.0/8", "10.0.0.0", "10.0.0.0/33"].map(x, isCIDR(x))', [True, False, False]),
        ('cidr("10.0.0.0/8").containsIP("10.1.2.3") && !cidr("10.0.0.0/16").containsCIDR(cidr("10.0.0.0/8"))', True),
        ('["https://a.test/x", "/x", "a.test", "https://a:b/"].map(x, isURL(x))', [True, True, False, False]),
        ('cel.bind(u, url("https://[::1]:80/a b"), [u.getHostname(), u.getEscapedPath()])', ["::1", "/a%20b"]),
        ('["1.5Gi", "2e3", "1K", "Mi"].map(x, isQuantity(x))', [True, True, False, False]),
        ('quantity("1Gi").isGreaterThan(quantity("1G")) && quantity("1k") == quantity("1000")', True),
        ('quantity("500m").add(quantity("1.5")).sub(1).asInteger()', 1),
        ('"a12b3".findAll("[0-9]+") + ["a12".find("[0-9]")]', ["12", "3", "1"]),
    ],
)
def test_evaluate(expression, expected):
    assert cel.evaluate(expression, {"self": SELF}) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1 +", "cannot be compiled: line 1, column 4"),
        ("isPrime(3)", "undeclared reference to 'isPrime'"),
        ("self.missing", "missing"),
        ("self.?name", "orValue"),
        ('ip("x")', "cannot be evaluated"),
        ("lists.range(100000).all(x, true)", "budget"),
    ],
)
def test_errors_name_the_cause(expression, message):
    with pytest.raises(cel.CelError, match=message):
        cel.evaluate(expression, {"self": SELF})


@pytest.mark.parametrize("expression", ['{"a": 1}[secret.key]', "ip(secret.key)", "timestamp(secret.key)"])
def test_errors_quote_no_secret(expression):
    with pytest.raises(cel.CelError) as caught:
        cel.evaluate(expression, {"secret": {"key": "hunter2"}}, secret=True)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("secret.key1 + secret.?key2.orValue('secret.key3')", {"key1", "key2"}),
        ("self.secret.name + mysecret // secret.key1", set()),
        ("secret['key1']", None),
        ("secret.transformMap(k, v, v)", None),
    ],
)
def test_fields_used(expression, expected):
    assert cel.fields_used(expression, "secret") == expected


def rules(*entries, **schema):
    return {"x-kubernetes-validations": list(entries), **schema}


def messages(schema, *values):
    return [failure.message for failure in check_rules(schema, *values)]


def test_rules_are_found_at_every_depth():
    positive = rules({"rule": "self > 0", "messageExpression": '"%d is too low".format([self])'}, type="integer")
    schema = {"properties": {"pools": {"additionalProperties": {"items": positive}}}}
    assert check_rules(schema, {"pools": {"a": [1, -2.0]}}) == [
        RuleFailure(path=("pools", "a", 1), message="-2 is too low", evaluated=True)
    ]


def test_rules_see_escaped_names_and_the_schemas_types():
    properties = {"a-b": {"type": "number"}, "namespace": {"format": "duration"}, "at": {"format": "date"}, "no": {}}
    rule = "self.a__dash__b / 2.0 == 0.5 && self.__namespace__ > duration('1m') && self.at.getFullYear() == 2024"
    schema = rules({"rule": f"{rule} && !has(self.no)", "message": "wrong"}, properties=properties)
    value = {"a-b": 1, "namespace": "1h", "at": "2024-05-01", "no": None}
    assert messages(schema, value) == []
    assert messages(schema, value | {"namespace": "1s"}) == ["wrong"]


def test_transition_rules_need_a_former_value():
    schema = rules({"rule": "self == oldSelf"})
    assert messages(schema, "a") == messages(schema, "a", "a") == []
    assert messages(schema, "a", "b") == ["failed rule: self == oldSelf"]


def test_optional_old_self_also_runs_on_creation():
    schema = rules({"rule": "self >= oldSelf.orValue(5)", "optionalOldSelf": True, "message": "low"})
    assert [messages(schema, 3), messages(schema, 3, 2), messages(schema, 6)] == [["low"], [], []]


@pytest.mark.parametrize("rule", ["isPrime(self)", "self.missing", "self", "self +"])
def test_a_rule_that_cannot_be_evaluated_never_passes(rule):
    assert [failure.evaluated for failure in check_rules(rules({"rule": rule}), 3)] == [False]


def test_compile_problems_point_into_the_schema():
    schema = {"properties": {"a": rules({"rule": "self == oldSelf"}, {"rule": "true", "messageExpression": "1 +"})}}
    [problem] = compile_problems(schema)
    assert problem.path == ("properties", "a", "x-kubernetes-validations", 1, "messageExpression")


def test_a_caller_can_add_functions():
    functions = {"ids.split": lambda text: {"parts": text.split("/")}}
    assert cel.evaluate('ids.split("a/b").parts[1]', {}, functions=functions) == "b"
    with pytest.raises(cel.CelError, match="undeclared"):
        cel.check('ids.split("a/b")', ())
