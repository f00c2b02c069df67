"""The steps from a summary's tokens to its result. Each does nothing where it is not asked for."""

import warnings
from functools import partial

from hf_hiergnn.document.sentences import attach_full_stops, split_sentences
from hf_hiergnn.explain.sources import attention_between_sentences, strongest, tree_of
from hf_hiergnn.summarize.budget import MOST_OVER
from hf_hiergnn.summarize.generation_options import task_settings
from hf_hiergnn.summarize.lengths import up_to_stop, without_split_word, without_unfinished_sentence
from hf_hiergnn.summarize.mending import mend
from hf_hiergnn.summarize.records import Draft, Line, Request, Written
from hf_hiergnn.summarize.reporting import (
    add_sentences,
    add_sources,
    add_text,
    add_warnings,
    scores_by_sentence,
)


def _read_tokens(draft: Draft, request: Request) -> None:
    for each in draft.written:
        decode = partial(request.reader.vocabulary.decode, source=each.part.excerpt.text)
        if stop := request.options.stop_sequence:
            each.ids = up_to_stop(each.ids, stop, decode)
        each.text = decode(each.ids).strip()


def _trim(draft: Draft, request: Request) -> None:
    for each in draft.written:
        excerpt, (least, most) = each.part.excerpt, each.part.lengths
        read = excerpt.text.removeprefix(request.reader.prefix).strip()
        if request.options.whole_sentences and len(each.ids) >= most:
            each.text = without_unfinished_sentence(each.text, read) or _unfinished(
                each, read, request
            )
        if len(each.text) > len(read) and least <= len(excerpt.ids):
            each.text = read


def _unfinished(written: Written, read: str, request: Request) -> str:
    if written.part.places:
        return ""  # A brief falls back on the passage's own sentences.
    if written.part.lengths.most == len(written.part.excerpt.ids) + 1 < request.config.max_length:
        return read  # A text too short for even one new sentence is its own summary.
    warnings.warn(
        "Not even one sentence fits in that length, so the summary is cut short.", stacklevel=1
    )
    return without_split_word(written.text, read)


def _tidy_spaces(draft: Draft, request: Request) -> None:
    for each in draft.written:
        # For a model that learnt CNN/DailyMail's habit of a space before each full stop.
        if task_settings(request.runner.model).get("attach_full_stops"):
            each.text = attach_full_stops(each.text)
        if request.options.clean_up_tokenization_spaces:
            each.text = request.reader.tokenizer.clean_up_tokenization(each.text)


def _assemble(draft: Draft, request: Request) -> None:
    if draft.source.topics:
        mend(draft, request.options)
        add_text(draft)
    elif draft.written:
        [text] = (each.text for each in draft.written)
        sentences = split_sentences(text)
        while (
            (words := request.options.words)
            and sentences[1:]
            and len(text.split()) > MOST_OVER * words
        ):
            text = text.removesuffix(sentences.pop()).rstrip()
        draft.result["summary_text"], draft.lines = text, [Line(each, []) for each in sentences]


def _count_tokens(draft: Draft, request: Request) -> None:
    parts = [part.excerpt for part in draft.source.parts]
    if parts and not (len(parts) == 1 and parts[0].is_whole):
        draft.result["tokens_read"] = sum(len(each.ids) for each in parts)
    if draft.written and (scores := draft.written[0].token_scores) is not None:
        draft.result["token_scores"] = scores


def _explain(draft: Draft, request: Request) -> None:
    if not request.options.explain:
        return
    runner, reader, outline = request.runner, request.reader, draft.source.outline
    scores, encoding = (
        scores_by_sentence(draft),
        next((each.encoding for each in draft.written), None),
    )
    if encoding is not None:
        excerpt, summary = draft.written[0].part.excerpt, draft.result["summary_text"]
        attention = attention_between_sentences(runner, reader, outline, excerpt, encoding, summary)
        scores = (attention.sum(0) / attention.sum().clamp(min=1e-9)).tolist()
        for line, row in zip(draft.lines, attention, strict=True):
            line.sentences = strongest(row)
    roots, parents = tree_of(runner, reader, outline, encoding) or (scores, [None] * len(scores))
    add_sentences(draft, score=scores if draft.source.ranking else roots, parent=parents)


def _report(draft: Draft, request: Request) -> None:
    add_sources(draft, request.options)
    add_warnings(draft, request.reader.vocabulary)


STEPS = (_read_tokens, _trim, _tidy_spaces, _assemble, _count_tokens, _explain, _report)
