"""Markdown's structure without its inline markup, by markdown-it."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.glyphs import raised
from hf_hiergnn.readers.formats.markup import BREAKING_TAG, STRUCK_TAGS, paragraphs_of, parse_shown
from hf_hiergnn.readers.opening import read_text

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!\s)(.*?)\n(---|\.\.\.)[ \t]*\n", re.DOTALL)
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*\n", re.DOTALL)
_MOST_LEVELS = 100  # A list takes two for each of its own.


def read_markdown(path: Path, encoding: str) -> parts.Content:
    """Read a Markdown file, with its structure and without its inline markup."""
    parser = import_extra("markdown_it").MarkdownIt("commonmark", {"maxNesting": _MOST_LEVELS})
    text = _without_front_matter(read_text(path, encoding))
    tokens = parser.enable(["table", "strikethrough"]).parse(text)
    # At its limit, markdown-it skips the rest of the file in silence.
    if any(token.level + token.nesting >= _MOST_LEVELS for token in tokens):
        raise ValueError(
            f"The file is nested past the limit of {_MOST_LEVELS // 2 - 1} lists or quotations."
        )
    tree = import_extra("markdown_it.tree").SyntaxTreeNode(tokens)
    return parts.Content(parts.joined(_blocks(tree)))


def _without_front_matter(text: str) -> str:
    """Remove front matter. A rule may open a text too, so it must parse, as names with values."""
    match = _FRONT_MATTER.match(text) or _TOML_FRONT_MATTER.match(text)
    if match is None:
        return text
    try:
        fields = tomllib.loads(match[1]) if text[0] == "+" else yaml.load(match[1], yaml.BaseLoader)
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        return text
    named = isinstance(fields, dict) and not any(" " in name for name in fields)
    return text[match.end() :] if named else text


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
            yield from map(parts.paragraph, paragraphs_of(parse_shown(node.content)))
        else:
            yield from _blocks(node)


def _text(node: Any) -> str:
    """Return a node's text as it is shown. An inline tag comes apart from what it holds."""
    text, open_tags = "", set[str]()
    tags = {child.content for child in node.children if child.type == "html_inline"}
    for child in node.children:
        if child.type == "html_inline" and (tag := re.match(r"<(/?)(\w+)", child.content)):
            # A tag that is never closed must not hide the rest.
            is_open = not tag[1] and f"</{tag[2]}>" in tags
            (open_tags.add if is_open else open_tags.discard)(tag[2].lower())
            text += "\n" * bool(BREAKING_TAG.match(child.content))
        elif child.type in ("s", "image", "html_inline") or open_tags.intersection(STRUCK_TAGS):
            continue
        elif child.type in ("text", "code_inline"):
            text += raised(child.content, text) if "sup" in open_tags else child.content
        else:
            text += "\n" if child.type in ("softbreak", "hardbreak") else _text(child)
    return text
