"""What the decoder reads of a text: all of it where it fits, and else its key sentences."""

import re
import threading
import warnings
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

from hf_hiergnn.checkpoints.base.settings import HEAD, WINDOW
from hf_hiergnn.document.record import Document, Span
from hf_hiergnn.document.sentences import ends_a_sentence
from hf_hiergnn.models.vocabulary import Preprocessor, cut, describe_cut, vocabulary_of
from hf_hiergnn.questions.search import Found, Searcher
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.graph import GraphRanker, load_ranker
from hf_hiergnn.selection.ranking import Ranking, rank_by_words
from hf_hiergnn.selection.topics import take_main_points
from hf_hiergnn.summarize.generation_options import task_settings, usual_max_length

_TOKENS_WHERE_NO_LIMIT_IS_KNOWN = 1024
_LIMIT_FIELDS = (
    "max_source_length",
    "max_encoder_position_embeddings",
    "max_position_embeddings",
    "n_positions",
)
# A decoder favours the start of what it reads, so the longer the text, the fewer tokens it gets.
_LEAST_SHARE_BY_RULE, _LEAST_SHARE_BY_GRAPH, _TOKENS_FOR_EACH_WRITTEN = 0.4, 0.2, 1.5
TOKENS_A_WORD = 1.3
_SHORTEST_SENTENCE = 4  # tokens
_SINGLE_SPACED = re.compile(r"\S+(?: \S+)*")
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Excerpt:
    """Tokens for the encoder, each with its position in the source."""

    source: str
    text: str  # what was tokenized: the model's prefix, then all or some of the source
    ids: list[int]
    places: list[int | None]  # character offsets in the source; None for special tokens
    is_whole: bool = False
    main_point: int | None = None  # the sentence that a graph ranked first in the whole document
    cut_note: str | None = None  # how much went unread, if only the text's head is here

    @property
    def text_read(self) -> str:
        """What was tokenized, or the part of the source that a head covers."""
        if self.cut_note is None:
            return self.text
        return self.source[: 1 + max(filter(None, self.places), default=0)]

    def sentences_in(self, document: Document) -> set[int]:
        """Return the sentences of which some token was read."""
        starts = [each.start for each in document.sentences]
        return {max(bisect_right(starts, at) - 1, 0) for at in self.places if at is not None}


class Reader:
    """Tokenizes text as one model reads it."""

    def __init__(self, config: PreTrainedConfig, preprocessor: Preprocessor, prefix: str) -> None:
        self.prefix = prefix
        self.tokenizer = getattr(preprocessor, "tokenizer", preprocessor)
        self.vocabulary = vocabulary_of(preprocessor)
        self.limit = _limit(config, self.tokenizer)

    def excerpt(self, source: str, spans: list[Span], limit: int | None = None) -> Excerpt:
        """Tokenize some spans of a text, joined, and cut them at `limit` tokens."""
        lines, joined = [], ""
        for start, end in spans:
            # A decoder garbles the words around a line break or a run of spaces.
            own = [line.span() for line in _SINGLE_SPACED.finditer(source, start, end)]
            piece = " ".join(source[slice(*line)] for line in own)
            # A list's item has no full stop to keep it apart from the next.
            joined += piece + (
                " " if ends_a_sentence(piece) or piece.endswith(":") else "\n"
            ) * bool(own)
            lines += own
        return self._tokenized(source, joined[:-1], lines, limit)

    def whole(self, source: str) -> Excerpt:
        """Tokenize a text exactly as it is given."""
        return self._tokenized(source, source, [(0, len(source))], None)

    def _tokenized(self, source: str, joined: str, spans: list[Span], limit: int | None) -> Excerpt:
        text, skipped = self.prefix + joined, len(self.prefix)
        starts = list(accumulate((end - start + 1 for start, end in spans[:-1]), initial=skipped))
        ids, offsets = (cut(part, limit) for part in self.vocabulary.encode(text))

        def place(start: int, end: int) -> int | None:
            if start == end or end <= skipped:
                return None
            # Some tokenizers count the space before a word as its own, so go by the last character.
            part = bisect_right(starts, end - 1) - 1
            return min(spans[part][0] + end - 1 - starts[part], spans[part][1] - 1)

        return Excerpt(
            source, text, ids, [place(*span) for span in offsets], spans == [(0, len(source))]
        )

    def head(self, whole: Excerpt) -> Excerpt:
        """Cut a tokenized text at the model's limit, and note how much is lost."""
        if len(whole.ids) <= self.limit:
            return whole
        places = cut(whole.places, self.limit)
        note = describe_cut(whole.source, 1 + max(filter(None, places), default=0), self.limit)
        return Excerpt(whole.source, whole.text, cut(whole.ids, self.limit), places, cut_note=note)

    def truncated(self, whole: Excerpt) -> Excerpt:
        """Cut a tokenized text at the model's limit, with a warning if anything is lost."""
        head = self.head(whole)
        if head.cut_note:
            warnings.warn(head.cut_note, stacklevel=1)
        return head


def _limit(config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> int:
    for name in _LIMIT_FIELDS:
        if limit := getattr(getattr(config, "encoder", config), name, None):
            return limit
    stated = tokenizer.model_max_length
    return stated if stated < 10**6 else _TOKENS_WHERE_NO_LIMIT_IS_KNOWN


def sentence_numbers(places: list[int | None], starts: list[int]) -> list[int]:
    """Number each token by its sentence. A special token goes with the token before it."""
    numbers = (0 if at is None else max(bisect_right(starts, at) - 1, 0) for at in places)
    return list(accumulate(numbers, max))


class Excerpts:
    """Chooses the key sentences, with the graph that the model's task settings name as `ranker`."""

    def __init__(self, reader: Reader, model: PreTrainedModel) -> None:
        self.reader, self._model = reader, model
        self._ranker_name = task_settings(model).get("ranker")
        self._ranker: GraphRanker | None = None
        self.long_texts: str | None = task_settings(model).get("long_texts")

    @property
    def fingerprint(self) -> list[object]:
        """What an excerpt depends on besides the text and the tokenizer, for a cache's key."""
        return [self._ranker_name, self.long_texts or usual_max_length(self._model)]

    def ranker(self) -> GraphRanker | None:
        """Load the graph on first use. Return None if the model names none."""
        with _LOADING:
            if self._ranker is None and self._ranker_name:
                otherwise = "word counts choose the key sentences"
                self._ranker = load_ranker(self._ranker_name, self._model.device, otherwise)
                self._ranker_name = self._ranker and self._ranker_name
        return self._ranker

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self.ranker(), self._model.device)

    def search(self, document: Document, query: str | None, precision: str | None) -> Found:
        """Rank a document's sentences: for the query, if there is one."""
        if query:
            return self._searcher.search(document, query, precision)
        if (ranker := self.ranker()) is None:
            return Found(rank_by_words(document))
        return Found(ranker.rank([ranker.tokenize(document)], precision)[0])

    def passage(self, document: Document, indices: Iterable[int]) -> Excerpt:
        """Tokenize some sentences. One from within a speaker's turn brings the speaker's name."""
        spans, last = [], None
        for index in indices:
            if (label := document.speaker_label(index)) and last != index - 1:
                spans.append(label)
            spans.append(document.span(last := index))
        return self.reader.excerpt(document.text, spans, self.reader.limit)

    def of(
        self, document: Document, summary_tokens: int | None = None, precision: str | None = None
    ) -> Excerpt:
        """Return the whole text if it fits, or else what the model was trained to read of it.

        Where that is not recorded, return its title and as much of its body as helps.
        """
        whole, limit = self.reader.whole(document.text), self.reader.limit
        if len(whole.ids) <= limit or self.long_texts == HEAD:
            return self.reader.head(whole)
        title = [] if document.title is None else [document.title]
        tokens = len(whole.ids)
        if len(title + document.body) < len(document.sentences):
            spans = list(map(document.span, title + document.body))
            body = self.reader.excerpt(document.text, spans)
            if (tokens := len(body.ids)) <= limit:
                return body
        ranking = self.search(document, None, precision).ranking
        assert ranking is not None
        if self.long_texts == WINDOW:
            return self._full_window(ranking, title)
        least = _LEAST_SHARE_BY_RULE if ranking.rates is None else _LEAST_SHARE_BY_GRAPH
        written = _TOKENS_FOR_EACH_WRITTEN * (summary_tokens or usual_max_length(self._model))
        return self.key(ranking, max(limit * max(limit / tokens, least), written), title)

    def _full_window(self, ranking: Ranking, title: list[int]) -> Excerpt:
        """Return the title and the best sentences that fill the model's window, in text order."""
        document, encode = ranking.document, self.reader.vocabulary.encode
        order = sorted(ranking.candidates, key=lambda index: -ranking.scores[index])
        if ranking.rates is not None:
            budget = Budget(ranking, self.reader.limit / TOKENS_A_WORD)
            take_main_points(budget)
            budget.spend()
            order = budget.chosen + order
        room = self.reader.limit - len(encode(self.reader.prefix).ids)
        special_tokens = len(encode("").ids)
        chosen: dict[str, int] = {}  # by their text, so that a repeat is read once
        for index in dict.fromkeys([*title, *order, *document.body]):
            text = " ".join(document.spoken(index).split())  # as it will be read
            # Without its full stop, a sentence is followed by a line break.
            tokens = len(encode(f" {text}").ids) - special_tokens + (not ends_a_sentence(text))
            # The best sentence is read even if it must be cut.
            if text not in chosen and (tokens <= room or len(chosen) <= len(title)):
                chosen[text] = index
                room -= tokens
            if room < _SHORTEST_SENTENCE and len(chosen) > len(title):
                break
        return self.passage(document, sorted(chosen.values()))

    def key(self, ranking: Ranking, tokens: float, kept: Iterable[int] = ()) -> Excerpt:
        """Return the sentences in `kept`, and the best others that fit in `tokens`, in order.

        The main points, or a query's best sentences, come first, since a decoder favours the start.
        """
        document, encode = ranking.document, self.reader.vocabulary.encode
        tokens, kept, lead = min(tokens, self.reader.limit), list(kept), ranking.leading
        order = sorted(ranking.candidates, key=lambda index: -ranking.scores[index])
        order = list(dict.fromkeys([*lead, *order]))
        main_point = None
        if ranking.rates is not None:
            budget = Budget(ranking, tokens / TOKENS_A_WORD)
            main_point = budget.best() if len(document.files) < 2 else None
            lead = take_main_points(budget)
            budget.spend()
            order = budget.chosen or order
        room, special_tokens = tokens - len(encode(self.reader.prefix).ids), len(encode("").ids)
        chosen = [*kept, order[0]]  # at least these, even if they must be cut
        for number, index in enumerate([*chosen, *order[1:]]):
            room -= len(encode(f" {document.spoken(index)}").ids) - special_tokens
            if number == len(chosen):
                if room < 0:
                    break
                chosen.append(index)
        first = len(kept) + len(lead)  # `order` opens with the lead
        excerpt = self.passage(document, chosen[:first] + sorted(chosen[first:]))
        return replace(excerpt, main_point=main_point)
