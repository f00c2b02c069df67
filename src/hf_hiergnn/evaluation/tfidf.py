"""TF-IDF vectors of a document's sentences, with each sentence counted as a document."""

import math
from collections import Counter
from collections.abc import Sequence

from hf_hiergnn.document.words import unicode_words

Vector = dict[str, float]


def tfidf_vectors(sentences: Sequence[str]) -> list[Vector]:
    """Return each sentence's TF-IDF vector, of length 1 or else empty."""
    counts = [Counter(unicode_words(sentence)) for sentence in sentences]
    spread = Counter(word for count in counts for word in count)
    rarity = {
        word: math.log((1 + len(counts)) / (1 + number)) + 1 for word, number in spread.items()
    }
    vectors = []
    for count in counts:
        weights = {word: times * rarity[word] for word, times in count.items()}
        length = math.hypot(*weights.values())
        vectors.append({word: weight / length for word, weight in weights.items()})
    return vectors


def similarity_sums(vectors: Sequence[Vector], weights: Sequence[float]) -> list[float]:
    """Multiply the matrix of cosines by `weights`, in linear time."""
    total: Vector = {}
    for vector, weight in zip(vectors, weights, strict=True):
        for word, value in vector.items():
            total[word] = total.get(word, 0.0) + weight * value
    return [sum(value * total[word] for word, value in vector.items()) for vector in vectors]
