from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from hf_hiergnn.document.oracle import greedy_oracle

words = st.sampled_from(["cats", "cat", "running", "the", "sat", "on", "mat", "!"])
sentences = st.lists(words, min_size=1, max_size=6).map(" ".join)


def slow_oracle(document, reference, most, kinds):
    scorer = RougeScorer(kinds, use_stemmer=True)

    def score(indices):
        found = scorer.score(reference, " ".join(document[index] for index in sorted(indices)))
        return round(sum(each.fmeasure for each in found.values()), 10)

    chosen = []
    for _ in range(min(most, len(document))):
        rest = [index for index in range(len(document)) if index not in chosen]
        best = max(rest, key=lambda index: score([*chosen, index]))
        if score([*chosen, best]) <= score(chosen):
            break
        chosen.append(best)
    return sorted(chosen)


@given(st.lists(sentences, min_size=1, max_size=7), st.lists(sentences, min_size=1, max_size=3))
def test_oracle_equals_the_obvious_version(document, reference):
    for objective in ("rouge2", "rouge1+rouge2"):
        expected = slow_oracle(document, " ".join(reference), 3, objective.split("+"))
        assert greedy_oracle(document, " ".join(reference), 3, objective) == expected
