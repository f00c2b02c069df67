"""The steps from a summary's tokens to its result. Each does nothing where it is not asked for."""

import re
from functools import partial

from hf_hiergnn.explain.sources import explain
from hf_hiergnn.summarize.generation_options import task_settings
from hf_hiergnn.summarize.lengths import shortest_prefix, without_unfinished_sentence
from hf_hiergnn.summarize.records import Draft, Request

# The stock clean-up would also join a quotation that starts with 's or 'm to the word before it.
_SPACE_BEFORE_FULL_STOP = re.compile(r" (?=\.(?:\s|$))")


def _read_tokens(draft: Draft, request: Request) -> None:
    decode = partial(request.reader.vocabulary.decode, source=draft.source.excerpt.text)
    if stop := request.options.stop_sequence:
        draft.ids = shortest_prefix(draft.ids, lambda prefix: stop in decode(prefix))
    draft.text = decode(draft.ids).strip()


def _trim(draft: Draft, request: Request) -> None:
    excerpt, (least, most) = draft.source.excerpt, draft.source.lengths
    source = excerpt.source.strip()
    if request.options.whole_sentences and len(draft.ids) >= most:
        # A text too short for even one new sentence is its own summary.
        unfinished = source if most < request.config.max_length else draft.text
        draft.text = without_unfinished_sentence(draft.text) or unfinished
    if len(draft.text) > len(source) and least <= len(excerpt.ids):
        draft.text = source


def _tidy_spaces(draft: Draft, request: Request) -> None:
    # For a model that learnt CNN/DailyMail's habit of a space before each full stop.
    if task_settings(request.runner.model).get("attach_full_stops"):
        draft.text = _SPACE_BEFORE_FULL_STOP.sub("", draft.text)
    if request.options.clean_up_tokenization_spaces:
        draft.text = request.reader.tokenizer.clean_up_tokenization(draft.text)


def _explain(draft: Draft, request: Request) -> None:
    if request.options.explain:
        draft.details |= explain(request.runner, request.reader, draft.source.excerpt, draft.text)


STEPS = (_read_tokens, _trim, _tidy_spaces, _explain)
