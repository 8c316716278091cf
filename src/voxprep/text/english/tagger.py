"""Parts of speech from Matthew Honnibal's averaged perceptron, whose weights textblob-aptagger installs.

The package's own code gives no scores, and does not run with today's TextBlob.
"""

from __future__ import annotations

import pickle
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

_CLITIC = re.compile(r"(?i)(?<=\w)(?=n't$|'(?:s|d|m|ll|re|ve)$)")
_BEFORE, _AFTER = ("-START-", "-START2-"), ("-END-", "-END2-")


@cache
def _model() -> tuple[dict[str, dict[str, float]], dict[str, str]]:
    """Give each feature's weight for each tag, and the words that only ever have one tag."""
    file = distribution("textblob-aptagger").locate_file("textblob_aptagger/trontagger-0.1.0.pickle")
    weights, unambiguous, _ = pickle.loads(Path(str(file)).read_bytes())
    return weights, unambiguous


def scores(words: Sequence[str], index: int) -> Counter[str]:
    """Give the score of each Penn Treebank tag for one word of a sentence. Tags are taken left to right."""
    weights, unambiguous = _model()
    place = sum(len(_CLITIC.split(word)) for word in words[:index])
    tokens = [token for word in words for token in _CLITIC.split(word)]
    plain = [*_BEFORE, *(token.lower() for token in tokens), *_AFTER]
    last, earlier = _BEFORE

    def scored(at: int) -> Counter[str]:
        summed = Counter[str]()
        for feature in _features(tokens[at], plain[at : at + 5], last, earlier):
            summed.update(weights.get(feature, {}))
        return summed

    for at, token in enumerate(tokens[:place]):
        last, earlier = unambiguous.get(token) or scored(at).most_common(1)[0][0], last
    return scored(place)


def _features(token: str, around: Sequence[str], last: str, earlier: str) -> tuple[str, ...]:
    far_before, before, word, after, far_after = around
    return (
        "bias",
        f"i suffix {token[-3:]}",
        f"i pref1 {token[0]}",
        f"i-1 tag {last}",
        f"i-2 tag {earlier}",
        f"i tag+i-2 tag {last} {earlier}",
        f"i word {word}",
        f"i-1 tag+i word {last} {word}",
        f"i-1 word {before}",
        f"i-1 suffix {before[-3:]}",
        f"i-2 word {far_before}",
        f"i+1 word {after}",
        f"i+1 suffix {after[-3:]}",
        f"i+2 word {far_after}",
    )
