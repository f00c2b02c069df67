"""The styles of a page's elements on a wide screen, by tinycss2 and cssselect2."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from hf_hiergnn.errors import import_extra

Style = dict[str, str]

_AFFECTS_THE_TEXT = re.compile(
    r"display|visibility|opacity|position|color|background(-color|-image)?|font-size|font-family"
    r"|text-decoration(-line)?|vertical-align|top"
)
_WIDE_SCREEN = re.compile(r"(^|,)(only|all|screen|and|\s|\(min-width:[^)]*\))*(,|$)")


def styles_of(page: Any, style_sheet: Callable[[str], str] | None) -> dict[Any, Style]:
    """Return each element's own style: what the page's rules and its `style` attribute give it."""
    css, selectors = import_extra("tinycss2"), import_extra("cssselect2")
    matcher = selectors.Matcher()
    for source in page.xpath("//style|//link[@rel='stylesheet']"):
        text = source.text or (style_sheet(source.get("href", "")) if style_sheet else "")
        if _WIDE_SCREEN.search(source.get("media", "")):
            for rule in _rules(css.parse_stylesheet(text, True, True)):
                with suppress(selectors.SelectorError):  # A browser skips such a rule too.
                    if settings := _settings(rule.content):
                        for selector in selectors.compile_selector_list(rule.prelude):
                            matcher.add_selector(selector, settings)
    styles = {}
    for wrapper in selectors.ElementWrapper.from_html_root(page).iter_subtree():
        element = wrapper.etree_element
        matched = []
        with suppress(RecursionError):  # cssselect2 recurses through ancestors and siblings.
            matched = [rule for *_, pseudo, rule in matcher.match(wrapper) if not pseudo]
        settings = [
            each for rule in (*matched, _settings(element.get("style", ""))) for each in rule
        ]
        settings.sort(key=lambda setting: setting[0])  # The last wins, unless one is important.
        styles[element] = {name: value for _, name, value in settings}
    return styles


def _rules(nodes: list[Any]) -> Iterator[Any]:
    css = import_extra("tinycss2")
    for node in nodes:
        if node.type == "qualified-rule":
            yield node
        elif getattr(node, "lower_at_keyword", "") == "media" and _WIDE_SCREEN.search(
            css.serialize(node.prelude)
        ):
            yield from _rules(css.parse_rule_list(node.content or [], True, True))


def _settings(block: Any) -> list[tuple[bool, str, str]]:
    """Return whether it is important, the name and the value of each declaration that matters."""
    css = import_extra("tinycss2")
    return [
        (
            each.important,
            each.lower_name.removesuffix("-line"),
            css.serialize(each.value).strip().lower(),
        )
        for each in (css.parse_blocks_contents(block) if block else ())
        if each.type == "declaration" and _AFFECTS_THE_TEXT.fullmatch(each.lower_name)
    ]
