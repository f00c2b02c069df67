"""Plain text for what a file shows by position or by font: raised characters and symbol fonts."""

import re

_SUPERSCRIPTS = str.maketrans("0123456789+-−–=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿⁱ")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Unicode sets these apart for a program's own use, and anydoc passes them through.
_RAISED, _LOWERED, _LEVEL = "\ufdd1", "\ufdd2", "\ufdd3"
_SHIFTED = re.compile(f"([{_RAISED}{_LOWERED}])((?:[^{_LEVEL}]|{_LEVEL}\\1)*+){_LEVEL}?")
_EXPONENT = re.compile(r"[-+−–=()ni\d]*[-+−–\d][-+−–=()ni\d]*|n", re.ASCII)
_MARKS = re.compile(r"\d{1,3}(?:[,–-] ?\d{1,3})*[,*†‡]*")
# A unit, a variable or a bare number takes an exponent. These take a footnote's mark.
_TAKES_A_MARK = re.compile(r"(?:[.,;:?!%”\"’]|[^\W\d_]{4}|[$£€¥] ?[\d.,]+[a-z]*)$")
# The Symbol font's characters from codes 0x20 and 0xA1. A space stands for parts of large brackets.
_SYMBOL = {
    **dict(
        enumerate(
            " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_"
            " αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
            0x20,
        )
    ),
    **dict(
        enumerate(
            "ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…  ↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑           〉∫",
            0xA1,
        )
    ),
}
_WINGDINGS = {
    0x6F: "☐",
    0xA8: "☐",
    0xE0: "→",
    0xFB: "✗",
    0xFC: "✓",
    0xFD: "☒",
    0xFE: "☑",
    0x20: " ",
}
_PRIVATE_USE = 0xF000  # Office moves a symbol font's codes up by this much.


def raised(text: str, before: str) -> str:
    """Write a superscript so that it cannot run into the number `before` it: "10⁵", "$450[^2]"."""
    own = text.strip()
    if _MARKS.fullmatch(own) and _TAKES_A_MARK.search(before[-30:]):
        return text.replace(own, f"[^{own}]")
    if _EXPONENT.fullmatch(own):
        return text.translate(_SUPERSCRIPTS)
    is_ordinal = own.lower() in ("st", "nd", "rd", "th", "e", "er")
    return f"^{text}" if before[-1:].isdigit() and text[:1].isalnum() and not is_ordinal else text


def lowered(text: str, before: str) -> str:
    """Write a subscript so that it cannot run into the number `before` it: "101₂", but "CO2"."""
    return text.translate(_SUBSCRIPTS) if before[-1:].isdigit() else text


def shifted(text: str, shift: int) -> str:
    """Mark a text as raised (1) or lowered (-1), for `placed` to write once its line is whole."""
    return f"{_RAISED if shift > 0 else _LOWERED}{text}{_LEVEL}" if shift else text


def placed(line: str) -> str:
    """Write the marked stretches of a line as superscripts and subscripts."""
    first, *rest = _SHIFTED.split(line)
    pieces = [first]
    for mark, text, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        write = raised if mark == _RAISED else lowered
        pieces.append(write(text.replace(_LEVEL + mark, ""), pieces[-1]) + after)
    return "".join(pieces)


def is_symbol_font(font: str) -> bool:
    """Tell whether a font shows other characters than its codes name."""
    return font.lower() in ("symbol", "symbolmt") or font.lower().startswith("wingdings")


def in_symbol_font(text: str, font: str) -> str:
    """Return the characters that a text's codes show in a font. Only symbol fonts change any."""
    if not is_symbol_font(font):
        return text
    codes = [ord(each) - _PRIVATE_USE * (ord(each) >> 8 == _PRIVATE_USE >> 8) for each in text]
    if font.lower().startswith("symbol"):
        return "".join(_SYMBOL.get(code, chr(code)) for code in codes)
    known = _WINGDINGS if font.lower() == "wingdings" else {}
    return "".join(known.get(code, "•") if code < 256 else chr(code) for code in codes)


def with_symbols(text: str, font: str) -> str:
    """Decode only the private-use characters of a text, which are in the symbol font named."""
    return re.sub("[\uf020-\uf0ff]+", lambda found: in_symbol_font(found[0], font), text)
