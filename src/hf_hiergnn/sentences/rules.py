"""What the text splitter and the token splitter both know about sentences."""

MAX_SENTENCE_WORDS = 100

STOPS = ".!?…。！？"
CLOSERS = "\"'”’»)]」』）"

# A full stop after one of these does not end a sentence.
ABBREVIATIONS = frozenset(
    "mr mrs ms dr prof rev gen col lt sgt capt cpl maj adm gov sen rep st mt ft jr sr messrs "
    "jan feb aug sept sep oct nov dec vs fig figs eq vol pp al cf approx ref refs".split()
)


def ends_a_sentence(text: str) -> bool:
    return text.rstrip().rstrip(CLOSERS).endswith(tuple(STOPS))
