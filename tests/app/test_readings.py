"""A clip's chosen readings, through splits and merges and into the lexicon."""

import pytest

from voxprep.app.guard import Refusal
from voxprep.app.readings import add_to_lexicon
from voxprep.errors import InputError
from voxprep.text.lexicon import Lexicon


@pytest.fixture
def out(tmp_path):
    (tmp_path / "voxprep.toml").write_text('target = "list"\nlexicon = "mine.txt"\n', encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "language", "place", "reading", "entry"),
    [
        ("他还说,我还你", "zh", "还#2", "huan2", "还你|zh|huan2 ni3"),
        ("他在live现场", "zh", "live#1", "L AY1 V", "live|en|L AY1 V"),
        ("市場に出す", "ja", "市場#1", "イチバ", "市場|ja|イチバ"),
    ],
)
def test_an_entry_joins_the_user_s_own_file(out, encoding, text, language, place, reading, entry):
    (out / "mine.txt").write_bytes("# Names\r\n乐亭|zh|lao4 ting2".encode(encoding))
    assert add_to_lexicon(out, text, language, place, reading) == (entry, out / "mine.txt")
    assert (out / "mine.txt").read_bytes().decode(encoding) == f"# Names\r\n乐亭|zh|lao4 ting2\r\n{entry}\r\n"
    assert entry.partition("|")[0] in Lexicon.load(out / "mine.txt").words(entry.split("|")[1])
    with pytest.raises(Refusal):
        add_to_lexicon(out, text, language, place, reading)


def test_nothing_is_added_for_a_number_or_to_a_file_that_is_no_lexicon(out):
    (out / "mine.txt").write_bytes(b"")
    with pytest.raises(Refusal):
        add_to_lexicon(out, "see 215", "en", "215#1", "two one five")
    (out / "mine.txt").write_bytes(b"Dear diary")
    with pytest.raises(InputError, match="cannot be used"):
        add_to_lexicon(out, "we read", "en", "read#1", "R EH1 D")
    assert (out / "mine.txt").read_bytes() == b"Dear diary"
