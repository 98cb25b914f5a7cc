import json

from hypothesis import given
from hypothesis import strategies as st

from scaffold.install.json_settings import MergeRecord, SettingsEntry, merge_json_settings

ENTRIES = [
    SettingsEntry(path=("a", "list"), value="ours"),
    SettingsEntry(path=("a", "list"), value={"hooks": [{"command": "ours"}]}),
    SettingsEntry(path=("a", "table"), name="ours", value={"x": [1]}),
]
texts = st.text(alphabet='{}[]",:\\ \né', max_size=4)
values = st.recursive(
    st.none() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(texts, inner, max_size=2),
    max_leaves=4,
)
tables = st.dictionaries(texts, values, max_size=2)
inner = st.fixed_dictionaries({}, optional={"list": st.lists(values, max_size=2), "table": tables})


@given(
    st.fixed_dictionaries({}, optional={"first": values, "a": inner, "last": values}),
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from([(",", ":"), (", ", ": "), (" ,", " : ")]),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(ENTRIES),
)
def test_merge_round_trips_for_any_formatting_and_removal_order(
    settings, indent, separators, newline, order
):
    original = json.dumps(settings, indent=indent, separators=separators, ensure_ascii=False)
    original = original.replace("\n", newline)
    text, record = merge_json_settings(original, ENTRIES, MergeRecord(), "")
    user_settings = settings.get("a", {})
    expected = {
        "list": [*user_settings.get("list", []), ENTRIES[0].value, ENTRIES[1].value],
        "table": user_settings.get("table", {}) | {"ours": {"x": [1]}},
    }
    assert json.loads(text) == settings | {"a": expected}
    for removed_count in range(1, len(order) + 1):
        text, record = merge_json_settings(text, order[removed_count:], record, "")
    assert text == original
