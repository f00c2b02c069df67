"""Summaries made of the source's own sentences."""

from functools import partial
from typing import NamedTuple

from torch import Tensor

from hf_hiergnn.explain.sources import sentence_entries
from hf_hiergnn.fast.precision import plain_path, resolve_precision
from hf_hiergnn.models.attn_gcn.modeling import AttnGCNForExtractiveSummarization
from hf_hiergnn.models.attn_gcn.processing import AttnGCNProcessor
from hf_hiergnn.sentences.lines import Span
from hf_hiergnn.sentences.rules import ends_a_sentence
from hf_hiergnn.sentences.text import sentence_spans
from hf_hiergnn.sentences.vocabulary import warn_of_cut
from hf_hiergnn.summarize.options import Options
from hf_hiergnn.summarize.records import Result
from hf_hiergnn.summarize.selection import choose

_DEFAULT_SENTENCES = 3


class Source(NamedTuple):
    text: str
    spans: list[Span]
    sentences: list[str]
    inputs: dict[str, list[int]]


class ExtractiveSummarizer:
    def __init__(
        self, model: AttnGCNForExtractiveSummarization, processor: AttnGCNProcessor
    ) -> None:
        self.model, self.processor = model, processor

    def request(self, options: Options) -> Options:
        generative = [
            name for name in ("stop_sequence", "return_tensors") if getattr(options, name)
        ]
        if unknown := [*options.for_generate, *generative]:
            raise ValueError(
                f"An extractive model takes no {unknown[0]}. Use num_sentences or ratio."
            )
        return options

    def prepare(self, text: str, options: Options) -> Source:
        spans = sentence_spans(text)
        sentences = [text[start:end] for start, end in spans]
        inputs = self.processor.encode_sentences(sentences)
        window = self.model.config.window
        if options.truncation and len(inputs["input_ids"]) > window:
            kept = max(inputs["sentence_ids"][window], 1)
            warn_of_cut(text, spans[kept - 1][1], window)
            spans, sentences = spans[:kept], sentences[:kept]
            inputs = self.processor.encode_sentences(sentences)
        return Source(text, spans, sentences, inputs)

    def run(self, sources: list[Source], options: Options) -> list[tuple[Tensor, Tensor | None]]:
        batch = self.processor.collate([source.inputs for source in sources])
        with plain_path(resolve_precision(options.precision, self.model), self.model.device):
            output = self.model(
                **{name: values.to(self.model.device) for name, values in batch.items()}
            )
        words = output.word_logits
        return [
            (
                logits.float().sigmoid().cpu(),
                None if words is None else words[row].float().sigmoid().cpu(),
            )
            for row, logits in enumerate(output.logits)
        ]

    def finish(
        self, source: Source, output: tuple[Tensor, Tensor | None], options: Options
    ) -> list[Result]:
        sentences = source.sentences
        scores, word_chances = output[0][: len(sentences)].tolist(), output[1]
        count = options.num_sentences or _DEFAULT_SENTENCES
        if options.ratio is not None:
            count = max(1, int(options.ratio * len(sentences) + 0.5))
        expectation = (
            None if word_chances is None else partial(self._expectation, source, word_chances)
        )
        chosen = choose(sentences, scores, count, expectation)
        # A heading has no full stop to keep it apart from the next sentence.
        parts = [sentences[i] + (" " if ends_a_sentence(sentences[i]) else "\n\n") for i in chosen]
        result: Result = {"summary_text": "".join(parts).rstrip()}
        if options.explain:
            taken = set(chosen)
            selected = [index in taken for index in range(len(sentences))]
            result["sentences"] = sentence_entries(
                source.text, source.spans, score=scores, selected=selected
            )
        return [result]

    def _expectation(
        self, source: Source, chances: Tensor, index: int
    ) -> tuple[dict[object, float], int]:
        """A word goes by its first token. Punctuation does not count, as in ROUGE."""
        text = source.sentences[index]
        ids, offsets = self.processor.vocabulary.encode(text)
        first = source.inputs["sentence_ids"].index(index)
        opens_word = [
            end > start and text[start].isalnum() and not text[start - 1 : start].isalnum()
            for start, end in offsets
        ]
        expected: dict[object, float] = {}
        for at, (alone, with_next) in enumerate(chances[first : first + len(ids) - 1].tolist()):
            grams = [(ids[at], alone), ((ids[at], ids[at + 1]), with_next)]
            for gram, chance in grams[: opens_word[at] * (1 + opens_word[at + 1])]:
                expected[gram] = max(chance, expected.get(gram, 0.0))
        return expected, sum(opens_word)
