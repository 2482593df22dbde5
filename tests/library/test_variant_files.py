import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.errors import RedraftError
from redraft.core.records import Variant
from redraft.library.checking import check_variant
from redraft.library.queries.variants import save_variant, starter_variants
from redraft.library.variants import override, resolve_variant, variant_from_yaml, variant_to_yaml


def test_only_a_name_is_required():
    variant = variant_from_yaml("name: plain")
    assert (variant.prompt, variant.strategy) == ("{{input}}", "reflect")
    assert (variant.max_revisions, variant.tools) == (3, [])


@given(st.text(), st.text(min_size=1))
def test_export_then_import_changes_nothing(system, prompt):
    variant = Variant(name="007", system=system, prompt=prompt, tools=["datetime"], temperature=0)
    assert variant_from_yaml(variant_to_yaml(variant).encode()) == variant


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_read_as_windows_saves_them(encoding):
    assert variant_from_yaml("Name: café\r\nsystem:\r\n".encode(encoding)).name == "café"
    for text in ("I don’t", "It costs £5", "naïve", "3 × 4"):
        assert variant_from_yaml(f"name: a\nsystem: {text}".encode(encoding)).system == text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("system: hi", "name: Field required"),
        ("name: a\ntemprature: 1", "temprature: no such key"),
        ("name: a\nstrategy: guess", "no strategy called 'guess'"),
        ("name: a\nmax_revisions: -1", "max_revisions"),
        ("name: a\nprompt: {{input}}", "Put quotes around"),
        ('name: [a\nprompt: "Question: {{input}}"', "not valid YAML: while parsing"),
        ("```yaml\nname: a\n```", "Remove the ``` lines"),
        ("name:\xa0a\nsystem: hi", "no-break space"),
        ("name: a\nsystem: one\nsystem: two", "'system' twice"),
        ("name: a\nrequirements: [equals]", "needs the expected answer"),
        ("name: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("- name: a", "keys and values"),
        ("name: " + "[" * 5000, "nests more than 20"),
        ("a: &a [1, 1]\nb: [*a, *a]", "anchor"),
        ("#" * 1_000_001, "too large"),
        (f"name: a\nsystem: &s {'x' * 20_000}\ntools: [{'*s,' * 999}]", "each alias"),
        (f"%TAG ! {'x' * 20_000}\n---\ntools: [{'!a b,' * 999}]", "too large"),
        ("a: &a {b: 1}\nc: {<<: *a}", "anchor"),
        ("tools: [" + "a," * 11_000, "10,000 values"),
        ("name: a\ncritic_tools: !!bool maybe", 'maybe" can.t be read as bool .* line 2'),
        ("name: a\nmax_tokens: 0x" + "f" * 5000, "can.t be read as int"),
        ("name: a\nmax_tokens: 1" + ":1" * 5000, "can.t be read as int"),
        ("name: a\nmax_tokens: 1" + "0" * 90, "max_tokens is over the limit"),
        ('name: a\nsystem: "\\ud83d"', "can.t be read as str"),
        ('name: "\\UFFFFFFFF"', "not valid YAML"),
        ("name: a\noptions: {samples: 3, samples: 9}", "'samples' twice"),
        ("name: a\nmodel: " + "m" * 2001, "model is over the limit of 2,000"),
        ("name: a\ndescription: " + "m" * 10_001, "description is over the limit"),
        ("name: a\nrequirements: [" + "json," * 101 + "]", "limit of 100 items"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_file_names_its_fault(content, message):
    with pytest.raises(RedraftError, match=message):
        variant_from_yaml(content)


def test_dates_aliases_and_escaped_emoji_are_text():
    text = 'name: 2026-13-45\nsystem: &s "\\ud83d\\ude00"\ndescription: *s\n<<: {max_revisions: 1}'
    assert variant_from_yaml(text) == Variant(
        name="2026-13-45", system="😀", description="😀", max_revisions=1
    )


@pytest.mark.parametrize(
    "tag",
    [
        "null",
        "bool",
        "int",
        "float",
        "binary",
        "timestamp",
        "omap",
        "pairs",
        "set",
        "str",
        "seq",
        "map",
        "merge",
        "value",
    ],
)
def test_no_tag_on_any_value_gives_a_traceback(tag):
    for value in ("maybe", "''", "_", "-", "0x", "1:x", "é", "[a]", "{a: b}", "[{a: b}]", "{=: a}"):
        for line in (f"max_tokens: !!{tag} {value}", f"? !!{tag} {value}\n: 1"):
            with pytest.raises(RedraftError):
                variant_from_yaml(f"name: a\nstrategy: none\n{line}")


def test_limits_hold_for_a_new_variant_and_not_for_a_stored_one(project):
    wordy = Variant(name="wordy", system="x" * 1_000_001)
    with pytest.raises(RedraftError, match="limit of 1,000,000 characters"):
        resolve_variant(project, wordy)
    save_variant(project, wordy)
    assert override(resolve_variant(project, "wordy")).system == wordy.system


def test_names_versions_and_files_resolve(project, tmp_path):
    first = save_variant(project, Variant(name="mine"))
    second = save_variant(project, Variant(name="mine", system="Be brief."))
    assert (resolve_variant(project, "mine@1"), resolve_variant(project, "mine")) == (first, second)
    (tmp_path / "v.yaml").write_text("name: filed")
    assert resolve_variant(project, str(tmp_path / "v.yaml")).name == "filed"
    with pytest.raises(RedraftError, match=r"neither a saved variant.*mine"):
        resolve_variant(project, "mien")


def test_a_changed_variant_no_longer_claims_its_version(project):
    saved = save_variant(project, Variant(name="mine", max_revisions=2))
    assert override(saved, system=None, max_revisions=2).version == 1
    assert override(saved, max_revisions=0).version is None


def test_the_starters_are_sound():
    assert {"direct", "reflect"} <= starter_variants().keys()
    for variant in starter_variants().values():
        check_variant(variant)
