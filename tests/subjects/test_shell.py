import shlex

from hypothesis import given
from hypothesis import strategies as st

from burnish.subjects.shell import tokenise

AWKWARD = "ab <>|&;'\"\\#$*[é\t"


@given(st.lists(st.text(AWKWARD, max_size=6), max_size=5))
def test_quoted_words_come_back_as_plain_words(words):
    tokens = tokenise(shlex.join(words))
    assert [token.text for token in tokens] == words
    assert not any(token.is_operator or token.globs or token.expands for token in tokens)


@given(st.text("ab '\"\\", max_size=12))
def test_words_agree_with_shlex(line):
    def attempt(split):
        try:
            return split(line)
        except ValueError:
            return None

    assert attempt(lambda text: [token.text for token in tokenise(text)]) == attempt(shlex.split)


@given(st.text(AWKWARD, max_size=20))
def test_any_line_is_read_or_refused_with_a_column(line):
    try:
        assert all(token.raw in line for token in tokenise(line))
    except ValueError as error:
        assert str(error).startswith("column ")


def test_operators_globs_and_comments():
    tokens = tokenise("a#b '<' <in *.c $HOME # note")
    assert [token.text for token in tokens] == ["a#b", "<", "<", "in", "*.c", "$HOME"]
    assert [token.is_operator for token in tokens] == [False, False, True, False, False, False]
    assert tokens[4].globs and tokens[5].expands
