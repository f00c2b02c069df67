"""Putting candidate summaries in order: by ROUGE, and by how faithful they are to their text."""

from statistics import fmean
from types import SimpleNamespace

from rouge_score.rouge_scorer import RougeScorer

from hf_hiergnn.document.parser import parse
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.document.words import any_script_words
from hf_hiergnn.support.matching import Matcher

_ROUGE = RougeScorer(
    ["rouge1", "rouge2", "rougeLsum"], tokenizer=SimpleNamespace(tokenize=any_script_words)
)
# A summary of four sentences loses as much for one that is unsupported as for 6 points of ROUGE.
_FAITHFULNESS_WEIGHT = 0.25
# On BART's candidates for news, about this share of wholly reworded sentences fails the check.
_RISK_OF_REWORDING = 0.2
_LEAST_KNOWN_WORDS = 2 / 3  # of a candidate's sentence. People reword more, and get a half.


class Judge:
    """Scores summaries of one text, by its words alone. It loads no model."""

    def __init__(self, text: str, reference: str) -> None:
        self._matcher = Matcher(parse(text))
        self._reference = "\n".join(_supported_part(self._matcher, reference))

    def quality(self, summary: str) -> float:
        """Return the mean of ROUGE-1, 2 and Lsum, from 0 to 1, less a cost for what is invented."""
        sentences = _sentences(summary)
        scores = _ROUGE.score(self._reference, "\n".join(sentences))
        rouge = fmean(score.fmeasure for score in scores.values())
        return rouge - _FAITHFULNESS_WEIGHT * fmean([*map(self._risk, sentences)] or [1.0])

    def _risk(self, sentence: str) -> float:
        """Estimate the chance that the text does not support a sentence."""
        evidence = self._matcher.evidence(sentence)
        known_words, known_pairs = self._matcher.overlaps(sentence, evidence)
        if known_words < _LEAST_KNOWN_WORDS or self._matcher.grounded(sentence, evidence)[1]:
            return 1.0
        return _RISK_OF_REWORDING * (1 - known_pairs)


def cleaned_reference(text: str, reference: str) -> str:
    """Drop a reference's sentences that are mostly not in its text, such as links to other stories.

    A reference that would lose half its sentences or more is in its own words, and stays whole.
    """
    return "\n".join(_supported_part(Matcher(parse(text)), reference))


def _supported_part(matcher: Matcher, reference: str) -> list[str]:
    sentences = _sentences(reference)
    kept = [line for line in sentences if matcher.overlaps(line, [])[0] > 0.5]
    return kept if 2 * len(kept) > len(sentences) else sentences


def _sentences(summary: str) -> list[str]:
    return [sentence for line in summary.strip().splitlines() for sentence in split_sentences(line)]
