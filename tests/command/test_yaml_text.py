import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acceptance import accepts_at_least
from bayesrun import BayesrunError, limits
from bayesrun.cli.arguments import parse_run
from bayesrun.compose.updates import resolve
from bayesrun.execution.plan import plan
from bayesrun.yaml_text import dumps, loads
from project import LOCOMOTIVE

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def test_scalars_follow_yaml_1_2():
    text = "[060, 1e3, 1_000, no, on, 1:30, '060', 2020-01-02, TRUE, ~, .5, 1/3]"
    expected = [60, 1000, 1000, "no", "on", "1:30", "060", "2020-01-02", True, None, 0.5, "1/3"]
    assert loads(text, "file") == expected


def test_anchors_and_merges():
    assert loads("a: &x {k: 1, n: 2}\nb: {<<: *x, n: 3}", "file")["b"] == {"k": 1, "n": 3}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: 1\nb: [1, 2\nc: 3", "from line 2"),
        ("a: 1\nb: 2\na: 3", "line 3: the key 'a' is repeated"),
        ("1: a\n1.0: b", "line 2: the key '1' is repeated"),
        ("a:\n\tb: 1", "line 2.*not tabs"),
        ("a:\xa01\nb: 2", "line 2.*no-break space"),
        ("a:1\nb: 2", "line 2.*needs a space"),
        ("a: Question: how many", "line 1.*in quotes"),
        ("a: 1\n---\nb: 2", "second document"),
        ("a: &x [*x]", "anchor"),
        ("[" * 100 + "]" * 100, "levels"),
        ("a: &x 1\nb: [" + "*x," * 2000 + "]", "aliases"),
        ("[" + "1," * limits.YAML_NODES + "]", "values"),
        (
            "k0: &k0 [1]\n"
            + "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i},' * 9}]\n" for i in range(20)),
            "aliases repeat",
        ),
    ],
    ids=range(13),
)
def test_faults_give_their_line_or_limit(text, words):
    with pytest.raises(BayesrunError, match=words):
        loads(text, "file")


TRICKY = st.sampled_from(["1e3", "089", "null", "no", "${a}", "a: b", "", " x", "<<"]) | st.text(
    max_size=8
)
SCALARS = TRICKY | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans()


@SEEDED
@given(st.lists(SCALARS, max_size=6), TRICKY, st.sampled_from([1, 400]))
def test_what_is_written_reads_back(items, key, copies):
    mapping = {"observations": {"values": {key: items * copies}}, "name": key}
    read = loads(dumps(mapping), "file")
    assert resolve(read) == mapping


PIECES = [
    *"[]{}:,-&*!?#'\"\n .$",
    "${",
    "1e999",
    "auto",
    "null",
    "sweep: ",
    "defaults: ",
    "prior: ",
    "file: ",
]


@accepts_at_least(6)
@SEEDED
@given(
    edits=st.lists(
        st.tuples(st.integers(0, 180), st.integers(0, 9), st.sampled_from(PIECES)), max_size=3
    )
)
def test_damaged_files_give_a_plan_or_the_products_own_error(tmp_path_factory, edits):
    text = (
        LOCOMOTIVE
        + "sweep: {level: [0.5]}\ndescription: How many locomotives does the railroad have?\n"
    )
    for place, removed, piece in edits:
        text = text[:place] + piece + text[place + removed :]
    (path := tmp_path_factory.getbasetemp() / "damaged.yaml").write_text(text)
    assert plan(parse_run(["-m", str(path)])[0])


KEYS = [
    "space",
    "space.fleet",
    "space.fleet.prior.a",
    "prior",
    "likelihood.0",
    "observations",
    "sweep",
    "experiment",
    "description",
    "name",
    "derived.extra",
]


@accepts_at_least(14)
@SEEDED
@given(
    st.sampled_from(KEYS), st.lists(st.sampled_from([*PIECES, "range(", ")", "3", "x"]), max_size=4)
)
def test_odd_overrides_give_a_plan_or_the_products_own_error(key, pieces):
    assert plan(
        parse_run(["-m", "experiment=candy", "observations=ten-limes", f"{key}={''.join(pieces)}"])[
            0
        ]
    )
