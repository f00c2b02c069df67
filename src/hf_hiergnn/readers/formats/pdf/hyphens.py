"""Whether a hyphen at a line's end belongs to the word."""

import re

_BROKEN = re.compile(r"(?<![\w-])([\w-]*\w)-\n(\f*)(\w[\w-]*)")
_OPEN_COMPOUNDS = frozenset(
    "all cross half high large long low non open real self short small well wide".split()
)


class Hyphens:
    """Goes by how the document spells the word elsewhere."""

    def __init__(self, text: str) -> None:
        unbroken = _BROKEN.sub(" ", text).lower()
        self._words = {*re.findall(r"\w+", unbroken), *re.findall(r"\w+-\w+", unbroken)}

    def rejoin(self, text: str) -> str:
        def word(match: re.Match[str]) -> str:
            head, pages, tail = match.groups()
            return head + "-" * self._keeps(head, tail) + tail + pages

        return _BROKEN.sub(word, text)

    def _keeps(self, head: str, tail: str) -> bool:
        if head.isupper() and tail.isupper():
            head, tail = head.lower(), tail.lower()
        if not (head[-1].isalpha() and tail[0].islower()):
            return True
        left, right = head.lower().rpartition("-")[2], tail.lower().partition("-")[0]
        if f"{left}-{right}" in self._words or left + right in self._words:
            return f"{left}-{right}" in self._words
        if "-" in tail and right in ("and", "by", "in", "of", "on", "the", "to"):
            return left in self._words
        both_are_words = min(len(left), len(right)) > 3 and {left, right} <= self._words
        return both_are_words or (left in _OPEN_COMPOUNDS and len(right) > 3)
