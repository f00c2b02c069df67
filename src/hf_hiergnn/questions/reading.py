"""Finding the span of a sentence that answers a question, with a model trained on SQuAD 2."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import torch

from hf_hiergnn.cross_encoders import CrossEncoder, Output
from hf_hiergnn.document.record import Document, Role, Span
from hf_hiergnn.document.tables import Piece
from hf_hiergnn.document.words import NEGATION, content_stems
from hf_hiergnn.models.vocabulary import Vocabulary
from hf_hiergnn.questions.retrieval import Index
from hf_hiergnn.questions.wording import is_yes_or_no, names_among, writer_in

_FIRST_PERSON = re.compile(r"\b(?:[Ww]e|[Oo]ur|us)\b(?!['’])")
_LONGEST_ANSWER = 30  # tokens
# A logistic regression on validation questions that a text does and does not answer. Its bias lets
# just under one answerable question in six, of those in everyday words, go unanswered.
_BIAS, _MARGIN_WEIGHT, _RARITY_WEIGHT = 1.15, 0.29, 0.85
_EVERYDAY_TOKENS = 5000


class Answer(NamedTuple):
    """The span that answers a question."""

    sentence: int
    span: Span
    score: float  # from 0.5 to 1


class Reading(NamedTuple):
    """The best span of one sentence."""

    margin: float  # in logits, over "no answer"
    span: Span


class _Place(NamedTuple):
    """Where a character of a passage came from."""

    sentence: int
    piece: int
    offset: int


def read(reader: CrossEncoder, index: Index, query: str, chosen: list[int]) -> dict[int, Reading]:
    """Read each chosen sentence after the one before it, and return the best span of both."""
    passages = [_passage(index, sentence, writer_in(query)) for sentence in chosen]
    outputs = reader([(query, text) for text, _ in passages])
    best: dict[int, Reading] = {}
    for (_, places), output in zip(passages, outputs, strict=True):
        for sentence, reading in _best_spans(output, places):
            best[sentence] = max(reading, best.get(sentence, reading))
    return best


def doubt_of(query: str, absent: list[str], vocabulary: Vocabulary) -> float:
    """Return the log odds against an answer that come from the query's terms which the text lacks.

    An everyday word may be a synonym of the text's own. The rarer a word, the likelier it asks
    about something else, and the reader seldom notices that. BERT's `vocabulary` lists words from
    common to rare, so an id serves as a rank. Names, and words that it must split, rank last.
    """
    names, last = names_among(absent, query), vocabulary.backend.get_vocab_size()
    encoded = vocabulary.backend.encode_batch(absent, add_special_tokens=False)
    ranks = [
        tokens.ids[0] if len(tokens) == 1 and word not in names else last
        for word, tokens in zip(absent, encoded, strict=True)
    ]
    return _RARITY_WEIGHT * sum(math.log(max(rank / _EVERYDAY_TOKENS, 1)) for rank in ranks)


def first_answer(
    index: Index, query: str, readings: dict[int, Reading], doubt: float
) -> Answer | None:
    """Return the first of the readings that is more likely an answer than not."""
    for sentence, (margin, span) in readings.items():
        if (odds := _BIAS + _MARGIN_WEIGHT * margin - doubt) >= 0:
            if not _stands_alone(index, query, sentence, span):
                document = index.ranking.document
                opening = [*document.lead_ins(sentence), sentence][0]
                span = document.sentences[opening].start, document.sentences[sentence].end
            return Answer(sentence, span, 1 / (1 + math.exp(-odds)))
    return None


def _stands_alone(index: Index, query: str, sentence: int, span: Span) -> bool:
    """Tell whether a span can be given without the rest of its sentence, list or row."""
    if is_yes_or_no(query):
        return False  # A few words cannot say yes or no, and may lack the "not" that decides it.
    document = index.ranking.document
    if (row := index.rows.get(sentence)) is None:
        return not any(NEGATION.search(document.text_of(at)) for at in document.lead_ins(sentence))
    # One of several cells is the answer only if the question names its column, and no other.
    text, asked = document.text, set(content_stems(query))
    named = [
        len(asked.intersection(content_stems(text[slice(*heading)]))) if heading else 0
        for heading, _ in row.values
    ]
    best = [cell for (_, cell), count in zip(row.values, named, strict=True) if count == max(named)]
    return len(best) == 1 and best[0][0] <= span[0] < best[0][1]


def _passage(index: Index, sentence: int, writer: str | None) -> tuple[str, list[_Place | None]]:
    """Return what the reader sees of a sentence, with the source of each character.

    The reader does not know who "we" are, so the question's name for the `writer` replaces that.
    """
    document = index.ranking.document
    own = [(sentence, piece) for piece in _pieces(index, sentence)]
    if sentence in index.rows:
        heading = document.sections[document.sentences[sentence].section].heading
        own[:0] = [(sentence, f"{heading}: ")] if heading else []
    elif _follows_prose(document, sentence):
        own[:0] = [(sentence - 1, piece) for piece in (*_pieces(index, sentence - 1), " ")]
    text, places = "", list[_Place | None]()
    for number, (owner, piece) in enumerate(own):
        if isinstance(piece, str):
            text, places = text + piece, places + [None] * len(piece)
            continue
        # The reader was trained on single spaces.
        for found in re.finditer(r"\S|\s+", document.text[slice(*piece)]):
            text += found[0].strip() or " "
            places.append(_Place(owner, number, piece[0] + found.start()))
    for found in reversed([*_FIRST_PERSON.finditer(text)] if writer else []):
        start, end = found.span()
        name = f"{writer}'s" if found[0].lower() == "our" else f"{writer}"
        text, places[start:end] = text[:start] + name + text[end:], [None] * len(name)
    return text, places


def _follows_prose(document: Document, sentence: int) -> bool:
    """Tell whether the sentence before is prose or a heading, and not this one's lead-in."""
    if not sentence or sentence - 1 in document.lead_ins(sentence):
        return False
    before, own = document.sentences[sentence - 1 : sentence + 1]
    return before.file == own.file and before.role in (Role.BODY, Role.HEADING)


def _pieces(index: Index, sentence: int) -> list[Piece]:
    """List a sentence with its speaker and its lead-ins, or a row with its headings."""
    if sentence in index.rows:
        return index.rows[sentence].pieces
    document, pieces = index.ranking.document, list[Piece]()
    if label := document.speaker_label(sentence):
        pieces += [(label[0], label[1] - 1), ": "]
    for lead_in in document.lead_ins(sentence):
        pieces += [document.span(lead_in), " "]
    return [*pieces, document.span(sentence)]


def _best_spans(output: Output, places: list[_Place | None]) -> Iterator[tuple[int, Reading]]:
    """Yield the best span of each piece of a passage. A span is one stretch of the source."""
    encoding, (starts, ends) = output
    pieces: dict[tuple[int, int], list[tuple[int, Span]]] = {}
    for token, (start, end) in enumerate(encoding.offsets):
        if encoding.sequence_ids[token] == 1 and start < end:
            first, last = places[start], places[end - 1]
            if first and last and first.piece == last.piece:
                pieces.setdefault(first[:2], []).append((token, (first.offset, last.offset + 1)))
    for (sentence, _), own in pieces.items():
        tokens = [token for token, _ in own]
        margins = starts[tokens, None] + ends[tokens] - starts[0] - ends[0]
        allowed = torch.ones_like(margins, dtype=torch.bool).triu().tril(_LONGEST_ANSWER)
        margin, at = margins.masked_fill(~allowed, -torch.inf).flatten().max(0)
        opening, close = divmod(int(at), len(own))
        yield sentence, Reading(float(margin), (own[opening][1][0], own[close][1][1]))
