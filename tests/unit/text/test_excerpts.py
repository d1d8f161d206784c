import pytest

from audit.text.excerpts import excerpt, pattern_of
from audit.text.words import whole_words


@pytest.mark.parametrize(
    "text",
    [
        "No nobody's NO, 'no' don\u2019t do it's",
        "\u043d\u0435 \u043d\u0435\u0442 \u041d\u0435 caf\u00e9 caf\u00e9s",
        "\u732b\u304cabc\u732b\u3068 abcd",
        "\u0928 \u0928\u0939\u0940\u0902 \u0928\u0939",
    ],
)
def test_a_word_is_marked_as_often_as_it_occurs_in_any_script(text):
    for word in (words := whole_words(text)):
        pieces = excerpt(text, [pattern_of([word])], 100)
        assert (len(pieces[1::2]), "".join(pieces)) == (words.count(word), text)


def test_a_long_text_is_cut_around_its_cue():
    before, cue, after = excerpt("a " * 500 + "cue" + " b" * 500, [pattern_of(["cue"])], 100)
    assert (before, cue) == ("\u2026" + "a " * 30, "cue") and after.endswith("(2,003 characters)")
