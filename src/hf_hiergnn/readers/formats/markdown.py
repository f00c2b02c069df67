"""Markdown's structure without its inline markup, by markdown-it."""

import html
import re
import tomllib
from pathlib import Path
from typing import Any

import yaml

from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.formats.markup import parse_shown
from hf_hiergnn.readers.formats.structure import read_page
from hf_hiergnn.readers.opening import read_text

_FRONT_MATTER = re.compile(r"---[ \t]*\n(?!\s)(.*?)\n(---|\.\.\.)[ \t]*\n", re.DOTALL)
_TOML_FRONT_MATTER = re.compile(r"\+\+\+[ \t]*\n(.*?)\n\+\+\+[ \t]*\n", re.DOTALL)
_MOST_LEVELS = 100  # A list takes two for each of its own.


def read_markdown(path: Path, encoding: str) -> parts.Content:
    """Read a Markdown file, with its structure and without its inline markup."""
    options = {"maxNesting": _MOST_LEVELS, "breaks": True}
    parser = import_extra("markdown_it").MarkdownIt("commonmark", options)
    text = _without_front_matter(read_text(path, encoding))
    tokens = parser.enable(["table", "strikethrough"]).parse(text)
    # At its limit, markdown-it skips the rest of the file in silence.
    if any(token.level + token.nesting >= _MOST_LEVELS for token in tokens):
        raise ValueError(
            f"The file is nested past the limit of {_MOST_LEVELS // 2 - 1} lists or quotations."
        )
    for token in tokens:
        _mend(token)
    return parts.Content(read_page(parse_shown(parser.renderer.render(tokens, parser.options, {}))))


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


def _mend(token: Any) -> None:
    """Change a token that would hide prose: an indented block, or a tag that is never closed."""
    if token.type == "code_block" and not re.search(r"[=;{}]|\w\(|^\$ ", token.content):
        token.type, token.content = "html_block", f"<p>{html.escape(token.content)}</p>"
    tags = [child for child in token.children or () if child.type == "html_inline"]
    closed = {"br", "input", *re.findall(r"</(\w+)", " ".join(tag.content for tag in tags).lower())}
    for tag in tags:
        if (name := re.match(r"<(\w+)", tag.content)) and name[1].lower() not in closed:
            tag.content = "<br>" if name[1].lower() in ("p", "div", "li", "tr", "td") else ""
