"""Plain text for what a file shows by position or by font: raised characters and symbol fonts."""

import re

_SUPERSCRIPTS = str.maketrans("0123456789+-−–=()ni", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿⁱ")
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


def in_symbol_font(text: str, font: str) -> str:
    """Return the characters that a text's codes show in a font. Only symbol fonts change any."""
    codes = [ord(each) - _PRIVATE_USE * (ord(each) >> 8 == _PRIVATE_USE >> 8) for each in text]
    if font.lower() in ("symbol", "symbolmt"):
        return "".join(_SYMBOL.get(code, chr(code)) for code in codes)
    if font.lower().startswith("wingdings"):
        known = _WINGDINGS if font.lower() == "wingdings" else {}
        return "".join(known.get(code, "•") if code < 256 else chr(code) for code in codes)
    return text


def with_symbols(text: str, font: str) -> str:
    """Decode only the private-use characters of a text, which are in the symbol font named."""
    return re.sub("[\uf020-\uf0ff]+", lambda found: in_symbol_font(found[0], font), text)
