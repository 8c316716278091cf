from hypothesis import given, settings
from hypothesis import strategies as st

from voxprep.text.spelling import Piece, Spelling, deal


def spelling(text, *pieces):
    return Spelling(text, text, tuple(Piece(a, b, "en", ("x",) * n, (n,) * n) for a, b, n in pieces))


def test_earlier_hands_take_the_remainder():
    assert deal(7, 3) == [3, 2, 2]
    assert deal(1, 3) == [1, 0, 0]


def test_phones_and_tones_follow_the_pieces():
    line = spelling("ab c", (0, 2, 2), (3, 4, 1))
    assert (line.phones, line.tones) == (["x"] * 3, [2, 2, 1])


def test_characters_share_their_piece_and_spaces_get_nothing():
    assert spelling("ab c", (0, 2, 5), (3, 4, 1)).phones_per_character() == [3, 2, 0, 1]


def test_a_word_is_dealt_over_its_tokens():
    assert spelling("unfit cat", (0, 5, 5), (6, 9, 3)).phones_per_token([(0, 2), (2, 5), (5, 9)]) == [3, 2, 3]


def test_a_token_gathers_the_pieces_that_it_covers():
    assert spelling("abc", (0, 1, 2), (1, 2, 2), (2, 3, 1)).phones_per_token([(0, 2), (2, 3)]) == [4, 1]


def test_a_piece_without_a_token_goes_to_the_token_before_or_else_the_first():
    line = spelling("abcde", (0, 1, 1), (1, 2, 2), (2, 3, 4), (3, 4, 8), (4, 5, 16))
    assert line.phones_per_token([(1, 2), (3, 4)]) == [7, 24]


SPANS = (
    st.sets(st.integers(0, 30), min_size=2)
    .map(sorted)
    .map(lambda c: list(zip(c[::2], c[1::2], strict=False)))
)


@settings(derandomize=True, deadline=None, database=None)
@given(SPANS, SPANS)
def test_no_phone_is_lost_with_any_tokenizer(pieces, tokens):
    line = spelling("x" * 30, *((a, b, a % 7) for a, b in pieces))
    assert sum(line.phones_per_token(tokens)) == sum(line.phones_per_character()) == len(line.phones)
