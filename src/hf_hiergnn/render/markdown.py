"""A brief in Markdown, with its source after each sentence."""

import re

from hf_hiergnn.render.files import WRITTEN_BY, sealed_text
from hf_hiergnn.render.layout import DOUBT, Cited, brief_of
from hf_hiergnn.results import SummaryResult

_MARKUP = re.compile(
    r"[\\`*\[\]<>|~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)"
    r"|^[#=+-]|(?<=^\d)[.)](?= )|(?<=^\d\d)[.)](?= )"
)


def render_markdown(result: SummaryResult) -> bytes:
    """Return the Markdown for a result that has citations."""
    brief = brief_of(result)
    blocks = [f"# {_literal(brief.title)}"]
    blocks += [f"**{label}:** {_cited(note)}" for label, note in brief.notes.items()]
    for heading, sentences in brief.sections:
        blocks += [f"## {_literal(heading)}" if heading else "", "\n".join(map(_cited, sentences))]
    return sealed_text("\n\n".join([*filter(None, blocks), f"<!-- {WRITTEN_BY} -->"]))


def _literal(text: str) -> str:
    """Escape a text, so that Markdown shows it as it is."""
    return _MARKUP.sub(r"\\\g<0>", text)


def _cited(sentence: Cited) -> str:
    places = f" [{_literal(sentence.places)}]" if sentence.places else ""
    return _literal(sentence.text) + places + f" **{DOUBT}**" * sentence.is_doubtful
