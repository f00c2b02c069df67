"""Assembling a brief: its main points first, and then its sections.

The graph alone decides which of the text's sentences a brief has. A decoder may shorten them, and
what it writes is replaced by its source if it cannot be trusted.
"""

from dataclasses import replace

from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.context import CONNECTIVE
from hf_hiergnn.selection.ranking import Ranking, folded
from hf_hiergnn.selection.topics import take_main_points, topics_of
from hf_hiergnn.summarize.outcome import no_sentence_fits
from hf_hiergnn.summarize.rewrites import Rewrites
from hf_hiergnn.summarize.summary import Summary, SummarySentence

WORDS_OF_A_TOPIC = 100  # where a text has no headings


def assemble_brief(ranking: Ranking, words: int, rewrites: Rewrites | None = None) -> Summary:
    """Select a brief of `words`, and put its sentences in order.

    The sentences that it opens with are always quoted as the text has them.

    Args:
        ranking: The document's scores.
        words: The length to reach.
        rewrites: What `checked_rewrites` kept of a decoder's text. None makes an extract.
    """
    document, budget = ranking.document, Budget(ranking, words)
    lead = take_main_points(budget)
    usable = {index: own for index, own in (rewrites or {}).items() if index not in lead}
    budget.start_section({at: " ".join(each.text for each in own) for at, own in usable.items()})
    rest = budget.spend()
    summary = Summary(document, scores=ranking.scores)
    if len(document.files) > 1 and not ranking.leading:
        # Each file has a section, which its own main point opens.
        summary.topics = topics_of(ranking, sorted({*lead, *rest}), WORDS_OF_A_TOPIC)
        summary.sentences = sorted(
            quoted(ranking, lead) + quoted(ranking, rest, usable),
            key=lambda each: document.sentences[each.sources[0]].file.start,
        )
    else:
        summary.topics = topics_of(ranking, rest, WORDS_OF_A_TOPIC)
        summary.sentences = quoted(ranking, lead)
        summary.lead = len(summary.sentences)
        summary.sentences += quoted(ranking, rest, usable)
    if not summary.sentences:
        summary.warnings.append(no_sentence_fits(words))
    if rewrites is not None:
        sentences = _without_repeats(summary.sentences)
        summary.sentences = list(map(_standing_alone, sentences, [None, *sentences]))
        for each in summary.sentences:
            each.text = " ".join(each.text.split())
    return summary


def quoted(
    ranking: Ranking, indices: list[int], rewrites: Rewrites | None = None
) -> list[SummarySentence]:
    """Turn chosen sentences into a summary's. A list's lead-in joins the first of its items."""
    document, sentences, introduced = ranking.document, [], set[int]()
    lead_ins = {each for index in indices for each in document.lead_ins(index)}
    for index in (index for index in indices if index not in lead_ins):
        if rewrites and index in rewrites:
            sentences += rewrites[index]
            continue
        new = [each for each in document.lead_ins(index) if each not in introduced]
        introduced.update(new)
        sentences.append(quotation(ranking, index, new))
    return sentences


def quotation(ranking: Ranking, index: int, lead_ins: list[int]) -> SummarySentence:
    """Quote a sentence after some of its lead-ins, or a table's row with its headings."""
    if row := ranking.rows.get(index):
        return SummarySentence(row.text, [index, *row.headings])
    text = ranking.document.quote(index, since=(lead_ins or [index])[0])
    return SummarySentence(text, [index, *lead_ins], ranking.copies.get(index, []))


def _without_repeats(sentences: list[SummarySentence]) -> list[SummarySentence]:
    """Merge a sentence into an earlier one with the same words, which gains its citations."""
    kept: dict[str, SummarySentence] = {}
    for sentence in sentences:
        first = kept.setdefault(folded(sentence.text), sentence)
        first.repeats = sorted({*first.repeats, *sentence.sources, *sentence.repeats})
    return list(kept.values())


def _standing_alone(sentence: SummarySentence, last: SummarySentence | None) -> SummarySentence:
    """Remove an opening such as "However" that would tie a sentence to the wrong neighbour."""
    follows = last is not None and 0 <= sentence.sources[0] - last.sources[0] <= 1
    if follows or (opening := CONNECTIVE.match(sentence.text)) is None:
        return sentence
    first, space, rest = sentence.text[opening.end() :].partition(" ")
    return replace(sentence, text=(first.capitalize() if first.islower() else first) + space + rest)
