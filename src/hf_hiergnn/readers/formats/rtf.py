"""RTF, rewritten to the text that it shows."""

import re
from collections.abc import Iterator

from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.glyphs import in_symbol_font, is_symbol_font, shifted
from hf_hiergnn.readers.formats.structure import read_structure

State = dict[str, int]  # the last value of each control word that is in force

_TOKEN = re.compile(
    r"(?P<text>(?:[^\\{}]++|\\u-?\d{1,6} ?|\\'\w\w|\\[-~_{}\\]"
    r"|\\(?:e[mn]dash|[lr](?:dbl)?quote|bullet|tab)(?![a-zA-Z]) ?)++)"
    r"|\\(?P<word>[a-zA-Z]+)(?P<value>-?\d{1,10})? ?|\\?.",
    re.DOTALL,
)
_HIDING = ("v", "deleted", "mvf")
_SHADING = ("cb", "chcbpat", "highlight", "cbpat", "intbl")
_SHIFTS = {"super": 1, "up": 1, "sub": -1, "dn": -1, "nosupersub": 0}
_RESETS = {"plain": (*_HIDING, *_SHADING[:3], "shift", "cf", "f"), "pard": _SHADING[3:]}
_NOT_TEXT = {"fonttbl", "colortbl", "stylesheet", "listtable", "pict", "fldinst", "listtext"}
_LEAST_SHIFT = 4  # half-points. Less only adjusts the baseline.
_FONT = re.compile(r"\\f(\d{1,9})(?:\\[a-z]+-?\d* ?|\{[^{}]*\}| ){0,20}+([\w ]{1,60})[;{]")
# Word stores no result for a symbol or a drop-down field, only how to make one.
_EMPTY_FIELD = re.compile(
    r"\\fldinst((?:(?!\\fld).){0,20000}+)\\fldrslt(?:\\[a-z]+-?\d* ?|\s)*+\}", re.DOTALL
)


def read_rtf(data: bytes) -> parts.Content:
    """Read an RTF file, up to the brace that closes it."""
    source = _EMPTY_FIELD.sub(_with_result, data.decode("latin-1"))
    pieces = list(_shown(source))
    unread = [f"an embedded {name}" for name in re.findall(r"\\objclass ([\w.]+)", source)]
    if "\\par" in pieces.pop():
        unread.append("text after the document's closing brace")
    return parts.Content(read_structure("".join(pieces).encode("latin-1"), "rtf")).without(unread)


def _shown(source: str) -> Iterator[str]:
    """Yield the tokens of a document as it is shown, and last whatever follows it."""
    fonts = {int(number): name.strip() for number, name in _FONT.findall(source)[::-1]}
    table = re.search(r"\\colortbl([^{}]*)", source)
    colours = enumerate("".join(table[1].split()).split(";") if table else [])
    whites = {number for number, colour in colours if r"\red255\green255\blue255" in colour}
    if re.search(r"\\(shp|background)\b", source):  # Either could put colour behind white text.
        whites = set()
    stack: list[State] = [{}]
    position = 0
    while token := _TOKEN.match(source, position):
        state, text, word, position = stack[-1], token[0], token["word"], token.end()
        if text == "{":
            stack.append(dict(state))
        elif text == "}":
            stack.pop()
        elif word == "bin":
            position += max(int(token["value"] or 0), 0)
            text = source[token.start() : position]
        elif word:
            _apply(word, token["value"], state)
        elif token["text"] and not state.get("not text"):
            is_white = state.get("cf") in whites and not any(map(state.get, _SHADING))
            is_hidden = is_white or any(map(state.get, (*_HIDING, "in hidden text")))
            text = "" if is_hidden else _run(text, state, fonts.get(state.get("f", -1), ""))
        yield text
        if len(stack) == 1:
            break
    yield source[position:]


def _apply(word: str, value: str | None, state: State) -> None:
    """Change the state as a control word does."""
    if word in ("footnote", "shp"):  # Each has formatting of its own, but is hidden with its place.
        state["in hidden text"] = any(map(state.get, _HIDING))
        word = "plain"
    if word in _RESETS:
        for name in _RESETS[word]:
            state.pop(name, None)
    elif word in _SHIFTS:
        state["shift"] = _SHIFTS[word] if value is None or int(value) >= _LEAST_SHIFT else 0
    elif word in _NOT_TEXT:
        state["not text"] = True
    elif word in (*_HIDING, *_SHADING, "cf", "f", "uc"):
        state[word] = int(value or 1)


def _run(text: str, state: State, font: str) -> str:
    """Write a run of text with the characters that its font shows, and marked if it is shifted."""
    if is_symbol_font(font):
        # A character by number is followed by others for readers that know no Unicode.
        escape = (
            rf"\\u(-?\d+) ?(?:\\'..|[^\\]){{0,{max(state.get('uc', 1), 0)}}}|\\'([\da-fA-F]{{2}})"
        )
        plain = re.sub(escape + r"|\\[a-z]+ ?|[\\\r\n]", _unescaped, text)
        text = _escaped(in_symbol_font(plain, font))
    if not state.get("shift"):
        return text
    opening, closing = shifted("|", state["shift"]).split("|")
    return _escaped(opening) + text + _escaped(closing)


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1] or escape[2]:
        return chr(int(escape[1]) % 0x10000 if escape[1] else int(escape[2], 16))
    return " " if escape[0][1:].strip() else ""


def _escaped(text: str) -> str:
    return "{\\uc0" + "".join(f"\\u{ord(character)}" for character in text) + "}"


def _with_result(field: re.Match[str]) -> str:
    """Give a field that has no result the one that Word would show."""
    code, result = re.sub(r"[\r\n]", "", field[1]), ""
    if symbol := re.search(r'SYMBOL (\d{2,5}) \\\\f "([^"]*)"', code):
        result = _escaped(in_symbol_font(chr(int(symbol[1])), symbol[2]))
    elif entries := re.findall(r"\\ffl ([^{}]*)", code):
        # A result of 25 means that none was chosen.
        chosen = re.search(r"\\ffres(?!25)(\d+)", code) or re.search(r"\\ffdefres(\d+)", code)
        result = entries[min(int(chosen[1]) if chosen else 0, len(entries) - 1)]
    return f"\\fldinst{field[1]}\\fldrslt {result}}}"
