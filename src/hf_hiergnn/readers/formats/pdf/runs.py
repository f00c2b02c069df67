"""A page's words, joined into runs: stretches of a line with no wide gap in them."""

import math
from collections import Counter
from typing import Any, NamedTuple

from hf_hiergnn.document.words import FUNCTION_WORDS
from hf_hiergnn.readers.formats.glyphs import raised
from hf_hiergnn.readers.formats.pdf.visibility import Box
from hf_hiergnn.readers.formats.pdf.words import STRUCK, Characters, Run, Word

# These are in sizes of the type.
_WIDE_GAP, _NO_GAP, _LEAST_RISE = 0.9, 0.15, 0.2
_LARGEST_SUPERSCRIPT, _SMALLEST_DROP_CAPITAL = 0.9, 1.8


class Page(NamedTuple):
    """The runs of text on one page."""

    runs: list[Run]
    top: float
    bottom: float
    words: int

    def depth(self, run: Run) -> float:
        """Return a run's distance from the nearer of top and bottom, as a share of the height."""
        return min(run.bottom - self.top, self.bottom - run.top) / (self.bottom - self.top)


def united(runs: list[Run], separator: str = " ") -> Run:
    """Join runs into one. A footnote's mark, a formula or small capitals do not set its size."""
    worded = [run for run in runs if sum(map(str.isalpha, run.text)) > 1]
    usual = max(worded or runs, key=lambda run: run.size)
    text, plain = separator.join(run.text for run in runs), worded or runs
    look = all(run.bold for run in plain), all(run.italic for run in plain)
    [(font, _)] = Counter(run.font for run in plain for _ in run.text).most_common(1)
    edges = runs[0].left, runs[-1].right, usual.top, usual.bottom
    return Run(text, *edges, usual.size, *look, font, min(run.level for run in plain))


def on_one_line(one: Run, other: Run) -> bool:
    """Tell whether two runs stand on the same line."""
    shared = min(one.bottom, other.bottom) - max(one.top, other.top)
    return shared > 0.5 * min(one.bottom - one.top, other.bottom - other.top)


def read_page(page: Any, raw: Any, struck: list[Box]) -> Page:
    """Read a page's runs, leaving out words at an angle to the rest, such as a stamp."""
    words = list(Characters(page, raw, struck).words())
    [(degrees, _)] = Counter(word.angle for word in words).most_common(1) or [(0, 0)]
    groups: list[list[Run]] = []
    for word in _with_drop_capitals(_whole([each for each in words if each.angle == degrees])):
        last = groups[-1][-1] if groups else None
        near = last and -last.size < word.left - last.right < _WIDE_GAP * max(last.size, word.size)
        if last and near and on_one_line(last, word):
            groups[-1].append(word)
        else:
            groups.append([word])
    angle = math.radians(degrees)
    left, bottom, right, top = page.get_bbox()
    down = [x * math.sin(angle) - y * math.cos(angle) for x, y in ((left, bottom), (right, top))]
    runs = [
        run._replace(text=text)
        for run in map(united, groups)
        if (text := " ".join(run.text.replace(STRUCK, "").split()))
    ]
    return Page(runs, min(down), max(down), len(words))


def _whole(words: list[Word]) -> list[Run]:
    """Join the parts of each word, and write those that are raised as such."""
    whole: list[Word] = []
    was_raised = False
    for word in words:
        run, last = word.run, whole[-1] if whole else None
        if last is None:
            whole.append(word)
            continue
        base = last.run
        touches = abs(run.left - base.right) < _NO_GAP * min(base.size, run.size)
        rise = (last.baseline - word.baseline) / base.size
        is_raised = run.size < _LARGEST_SUPERSCRIPT * base.size and _LEAST_RISE < rise < 1
        # What follows a drop capital is small and high too.
        is_raised &= not (run.text.isalpha() and base.size > _SMALLEST_DROP_CAPITAL * run.size)
        if word.continues or (touches and (is_raised or (was_raised and abs(rise) < _LEAST_RISE))):
            text = base.text + (raised(run.text, base.text) if is_raised else run.text)
            if run.size > base.size:  # after a footnote's own mark
                gap = " " * (base.text[-1].isdigit() and run.text[0].isdigit())
                last, base, text = word, run._replace(left=base.left), base.text + gap + run.text
            whole[-1] = last._replace(run=base._replace(text=text, right=run.right))
            was_raised = is_raised
        else:
            whole.append(word)
            was_raised = False
    return [word.run for word in whole]


def _with_drop_capitals(words: list[Run]) -> list[Run]:
    """Put each large initial letter with the word that it opens, on its paragraph's first line."""
    known = FUNCTION_WORDS | {word.text.lower() for word in words}
    kept = list(words)
    for at, capital in reversed(list(enumerate(words[:-1]))):
        word = kept[at + 1]
        is_large = capital.size > _SMALLEST_DROP_CAPITAL * word.size
        is_beside = -word.size < word.left - capital.right < word.size
        is_level = capital.top - word.size < word.top < capital.bottom
        letter = capital.text.lstrip('“"‘')
        if is_large and is_beside and is_level and len(letter) == 1 and letter.isupper():
            # "A" and "I" are words too.
            is_a_word = letter in "AI" and (letter + word.text).lower().rstrip(",") not in known
            text = capital.text + " " * is_a_word + word.text
            kept[at : at + 2] = [word._replace(text=text)]
    return kept
