import pytest
from hypothesis import given
from hypothesis import strategies as st

from stacks.topology.variables.schema import schema_problems, value_problems, with_defaults

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
NESTED = {
    "type": "object",
    "properties": {
        "size": NUMBER | {"default": 1},
        "disk": {"type": "object", "properties": {"kind": TEXT | {"default": "ssd"}}},
        "zones": {"type": "array", "items": {"type": "object", "properties": {"weight": NUMBER | {"default": 2}}}},
        "pools": {
            "type": "object",
            "additionalProperties": {"type": "object", "properties": {"on": {"default": True}}},
        },
    },
}


@pytest.mark.parametrize(
    ("given_value", "expected"),
    [
        ({}, {"size": 1}),
        ({"size": 0, "disk": {}}, {"size": 0, "disk": {"kind": "ssd"}}),
        ({"size": None}, {"size": 1}),
        ({"zones": [{}], "pools": {"a": {}}}, {"size": 1, "zones": [{"weight": 2}], "pools": {"a": {"on": True}}}),
    ],
)
def test_defaults_fill_in_below_parents_that_exist(given_value, expected):
    assert with_defaults(NESTED, given_value) == expected


@pytest.mark.parametrize(
    ("schema", "good", "bad", "message"),
    [
        (TEXT, "1", 1, "must be a string"),
        (NUMBER, 1, True, "must be a whole number"),
        (NUMBER | {"minimum": 1, "exclusiveMinimum": True}, 2, 1, "must be above 1"),
        (NUMBER | {"maximum": 0}, 0, 1, "must be at most 0"),
        (TEXT | {"maxLength": 2}, "äö", "abc", "must have at most 2 characters"),
        (TEXT | {"pattern": "^[[:alpha:]]+$"}, "abc", "abc\n", "must match ^[[:alpha:]]+$"),
        (TEXT | {"pattern": "^(a+)+$"}, "aaa", "a" * 200 + "b", "must match ^(a+)+$"),
        (TEXT | {"format": "cidr"}, "10.0.0.0/8", "10.0.0.0", "must have the format cidr"),
        (TEXT | {"format": "date-time"}, "2030-01-01T00:00:00Z", "2030-01-01", "must have the format date-time"),
        ({"type": "array", "items": TEXT, "uniqueItems": True}, ["a"], ["a", "a"], "must not repeat an item"),
        ({"type": "object", "properties": {"a": TEXT}, "required": ["a"]}, {"a": ""}, {}, "must set a"),
        ({"type": "object"}, {}, {"a": 1}, "is not in the schema"),
        ({"type": "object", "x-kubernetes-preserve-unknown-fields": True}, {"a": {"b": 1}}, [], "must be a mapping"),
        ({"x-kubernetes-int-or-string": True}, "5%", 1.5, "must be a whole number or a string"),
        (TEXT | {"oneOf": [{"minLength": 1}, {"minLength": 2}]}, "a", "ab", "must fit exactly one of the schemas"),
        (NUMBER | {"x-kubernetes-validations": [{"rule": "self % 2 == 1", "message": "must be odd"}]}, 3, 2, "odd"),
    ],
)
def test_keywords(schema, good, bad, message):
    assert not schema_problems(schema)
    assert not value_problems(schema, good)
    [finding] = value_problems(schema, bad)
    assert message in finding.message


def test_an_unknown_keyword_is_a_warning_and_has_no_effect():
    schema = TEXT | {"$ref": "#/nowhere", "maxLenght": 1}
    assert [(finding.is_warning, finding.fix) for finding in schema_problems(schema)] == [
        (True, None),
        (True, "Did you mean 'maxLength'?"),
    ]
    assert not value_problems(schema, "long")


@pytest.mark.parametrize(
    ("schema", "path"),
    [
        ({"type": "text"}, ("type",)),
        (TEXT | {"pattern": "(?=a)"}, ("pattern",)),
        (NUMBER | {"default": "1"}, ("default",)),
        ({"type": "object", "properties": {"a": "string"}}, ("properties", "a")),
    ],
)
def test_a_broken_schema_is_refused(schema, path):
    assert [finding.path for finding in schema_problems(schema) if not finding.is_warning] == [path]


STRUCTURE = ("type", "properties", "items", "additionalProperties", "required", "not", "anyOf", "a")
RULES = ("enum", "default", "minimum", "exclusiveMinimum", "pattern", "format", "x-kubernetes-validations", "rule")
KEYWORDS = st.sampled_from(STRUCTURE + RULES)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2) | st.sampled_from(["", "a", "object", "string", "array"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(KEYWORDS, ANY_JSON, max_size=3), ANY_JSON)
def test_any_schema_is_refused_or_can_judge_any_value(schema, value):
    if all(finding.is_warning for finding in schema_problems(schema)):
        defaulted = with_defaults(schema, value)
        assert with_defaults(schema, defaulted) == defaulted
        assert all(finding.message for finding in value_problems(schema, defaulted))
