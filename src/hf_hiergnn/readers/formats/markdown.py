"""Markdown's structure without its inline markup, by markdown-it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.opening import read_text

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!\s)(.*?)\n(---|\.\.\.)[ \t]*\n", re.DOTALL)
_BREAKING_TAG = re.compile(r"</?(br|p|div|li|tr|td|th|h\d)\b", re.IGNORECASE)


def read_markdown(path: Path, encoding: str) -> parts.Content:
    """Read a Markdown file, with its structure and without its inline markup."""
    parser = import_extra("markdown_it").MarkdownIt("commonmark", {"maxNesting": 100})
    tokens = parser.enable("table").parse(_without_front_matter(read_text(path, encoding)))
    tree = import_extra("markdown_it.tree").SyntaxTreeNode(tokens)
    return parts.Content(parts.joined(_blocks(tree)))


def _without_front_matter(text: str) -> str:
    """Remove YAML front matter. A rule may open a text too, so its lines must be `name: value`."""
    match = _FRONT_MATTER.match(text)
    try:
        fields = match and yaml.load(match[1], yaml.BaseLoader)
    except yaml.YAMLError:
        return text
    named = isinstance(fields, dict) and not any(" " in name for name in fields)
    return text[match.end() :] if match and named else text


def _blocks(container: Any) -> Iterator[parts.Part]:
    for node in container.children:
        if node.type == "heading":
            yield parts.heading(_text(node), int(node.tag[1]))
        elif node.type == "paragraph":
            yield parts.lines(_text(node))
        elif node.type == "list_item":
            first, *rest = [*_blocks(node), parts.Part()]
            yield from [parts.item(first.markdown, f"{node.info}." if node.info else "-"), *rest]
        elif node.type == "table":
            yield parts.table(
                map(_text, row.children) for part in node.children for row in part.children
            )
        elif node.type == "fence":
            yield parts.code(node.content)
        elif node.type == "code_block":  # People indent prose too.
            is_prose = not re.search(r"[=;{}]|\w\(|^\$ ", node.content)
            yield (parts.paragraph if is_prose else parts.code)(node.content)
        elif node.type == "html_block":
            yield from _html(node.content)
        else:
            yield from _blocks(node)


def _text(node: Any) -> str:
    if node.type in ("softbreak", "hardbreak"):
        return "\n"
    if node.type == "html_inline":
        return "\n" * bool(_BREAKING_TAG.match(node.content))
    if node.type in ("text", "code_inline"):
        return node.content
    return "" if node.type == "image" else "".join(map(_text, node.children))


def _html(markup: str) -> Iterator[parts.Part]:
    root = import_extra("lxml.html").fragment_fromstring(markup, create_parent=True)
    for element in list(root.iter("script", "style")):
        element.drop_tree()
    for element in root.iter():
        if isinstance(element.tag, str) and _BREAKING_TAG.match(f"<{element.tag}"):
            element.text, element.tail = (
                f"\n\n{each or ''}" for each in (element.text, element.tail)
            )
    return map(parts.paragraph, root.text_content().split("\n\n"))
