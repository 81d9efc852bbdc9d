import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from burnish.config import Config, Subject, Tune
from burnish.config.loading import validate
from burnish.config.tune import Space
from burnish.config.values import parse_seconds
from burnish.errors import BurnishError
from support import ROOT, write

SUBJECT = "subjects:\n  lz:\n    sources: lz.c\n"


def load(text):
    """As Snakemake does it: PyYAML's values, with the file at hand for line numbers."""
    path = write("config.yaml", text)
    return validate(yaml.safe_load(path.read_text()) or {}, [path])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            SUBJECT + "tune:\n  lz:\n    budgte: 3m\n",
            "line 6: tune.lz.budgte: unknown key; did you mean 'budget'",
        ),
        ("tunes: {}\n", "line 1: tunes: unknown key; did you mean 'tune'"),
        (
            "tune:\n  a:\n    subject:\n      source: a.c\n",
            "line 4: tune.a.subject.source: .* 'sources'",
        ),
        (SUBJECT + "tune:\n  lz: {search: novelity}\n", "line 5: .* did you mean 'novelty'"),
        (SUBJECT + "tune:\n  lzz:\n", "tune.lzz: no subject is called 'lzz'; did you mean 'lz'"),
        (SUBJECT + "tune:\n  lz: {budget: '1,5m'}\n", "line 5: .* cannot read '1,5m'"),
        (SUBJECT + "tune:\n  lz: {limits: {size: 5}}\n", "5 is ambiguous"),
        (SUBJECT + "tune:\n  lz: {generations: 99999}\n", "line 5: .* less than or equal to 2000"),
        (SUBJECT + "    run: '{exe}\xa0-9'\n", "no-break space"),
        (SUBJECT + "    flags: -O2\xa0-g\n", "line 4: .*no-break space"),
        (SUBJECT + "    flags: -O2 -o lz\n", "line 4: .*leave out -o"),
        (SUBJECT + "    ignore: '\\u00e9'\n", "line 4: .*not a regular expression"),
        (SUBJECT + "tune:\n  lz: {limits: {size: '5,5%'}}\n", "line 5: .* write it like 5%"),
        (SUBJECT + "tune:\n  lz: {limits: {size: '5'}}\n", "5 is ambiguous"),
        (SUBJECT + "tune:\n  lz: {space: {compilers: gcc 'x}}\n", "line 5: .* No closing"),
        (SUBJECT + "    run: ./lz big.txt\n", "never runs the program"),
        (SUBJECT + "    flags: -DA='b\n", "line 4: .* No closing quotation"),
        (SUBJECT + "  lz:\n    sources: other.c\n", "line 4: .*duplicate key"),
        ("subjects:\n  no:\n    sources: a.c\n", "reads this name as False.* quotes"),
        ("subjects:\n  1.10:\n    sources: a.c\n", "reads this name as 1.1.* quotes"),
        ("subjects:\n  ../up:\n    sources: a.c\n", "cannot name a folder"),
        (SUBJECT + "tune:\n  lz: {influxdb: 'http://me:secret@host'}\n", "INFLUXDB_TOKEN"),
    ],
)
def test_a_mistake_is_named_with_its_place(text, message):
    with pytest.raises(BurnishError, match=f"config.yaml.*{message}") as error:
        load(text)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize("budget", ["5m", "5 min", "300", "300s", "5 Minutes", "4m60s", "'300'"])
def test_durations(budget):
    assert load(f"{SUBJECT}tune:\n  lz: {{budget: {budget}}}\n").tune["lz"].budget.time == 300


@pytest.mark.parametrize("flags", ["-O2 -DA='b c'", "[-O2, -DA=b c]", "[\"-O2 -DA='b c'\"]"])
def test_flags_as_a_string_or_a_list(flags):
    assert load(f"{SUBJECT}    flags: {flags}\n").subjects["lz"].flags == ["-O2", "-DA=b c"]


@pytest.mark.parametrize("value", ["1.10", "010", "no", "1:30", "2020-01-01", "4"])
def test_a_variable_is_the_text_that_was_typed(value):
    config = load(f"tune:\n  a:\n    subject:\n      - {{sources: a.c, env: {{V: {value} }}}}\n")
    assert config.tune["a"].subject[0].env == {"V": value}


def test_a_file_saved_on_windows_means_the_same():
    clean = SUBJECT + "tune:\n  lz:\n"
    assert load("\ufeff" + clean.replace("\n", "\r\n\r\n# note\r\n")) == load(clean)


@given(st.text("0123456789.,smh -e", max_size=8))
def test_a_duration_is_read_or_refused(text):
    try:
        assert parse_seconds(text) >= 0
    except ValueError as error:
        assert "write it like" in str(error)


ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text("-o2 '%m{exe}(\\\0é", max_size=6),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["time", "url", 1]), inner, max_size=2)
    ),
    max_leaves=3,
)
PLACES = [
    *(("subjects", "lz", key) for key in Subject.model_fields),
    *(("tune", "lz", key) for key in Tune.model_fields),
    *(("tune", "lz", "space", key) for key in Space.model_fields),
    *((key,) for key in Config.model_fields),
]


@settings(max_examples=1500)
@given(st.sampled_from(PLACES), ANYTHING)
def test_any_value_anywhere_is_taken_or_named(place, value):
    config = node = {"subjects": {"lz": {"sources": "lz.c"}}, "tune": {"lz": {"space": {}}}}
    for key in place[:-1]:
        node = node[key]
    node[place[-1]] = value
    try:
        accepted = validate(config)
    except BurnishError as error:
        assert str(error).startswith("config: ")
    else:
        assert validate(accepted.model_dump(mode="json")) == accepted  # As jobs receive it.


@pytest.mark.parametrize(
    "path", [*ROOT.glob("config/**/*.yaml"), ROOT / "src/burnish/cli/starter.yaml"], ids=str
)
def test_shipped_configs_are_sound(path):
    config = validate(yaml.safe_load(path.read_text()), [path])
    assert config.tune or config.order or config.notice
