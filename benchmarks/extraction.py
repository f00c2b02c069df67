"""The oracle's speed, and whether an extractive model finds what matters deep in a text.

python benchmarks/extraction.py test.jsonl --rows 100

Each story's first three sentences are moved to its middle, and then the story is also put behind
3,000 words of sentences drawn from other stories.
"""

import argparse
import random
from statistics import fmean

from measuring import load_pipeline, print_row, read_rows, timed

from hf_hiergnn.document.oracle import greedy_oracle
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.evaluation import Rouge

FILLER_WORDS = 3000


def with_lead_in_the_middle(sentences: list[str]) -> list[str]:
    middle = (len(sentences) + 3) // 2
    return [*sentences[3:middle], *sentences[:3], *sentences[middle:]]


def filler(stories: list[list[str]], seed: int) -> list[str]:
    pick, sentences, words = random.Random(seed), [], 0
    while words < FILLER_WORDS:
        sentences.append(pick.choice(pick.choice(stories)))
        words += len(sentences[-1].split())
    return sentences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="JSON Lines with `article` and `summary`")
    parser.add_argument("--model", default="attngcn-news")
    parser.add_argument("--rows", type=int, default=100)
    options = parser.parse_args()
    rows = read_rows(options.file)
    stories = [split_sentences(row["article"]) for row in rows]
    references = [row["summary"] for row in rows]
    greedy_oracle(["Loads the stemmer."], "")
    seconds, _ = timed(lambda: list(map(greedy_oracle, stories, references)))
    print(f"Oracle: {len(rows) / seconds:.0f} stories a second")

    summarize = load_pipeline(options.model)
    used, others = stories[: options.rows], stories[options.rows :]
    moved = [with_lead_in_the_middle(story) for story in used]
    versions = {
        "as written": used,
        "lead moved to the middle": moved,
        "that, behind other text": [filler(others, at) + each for at, each in enumerate(moved)],
    }
    print_row("text", "ROUGE-1", "Lead-3's ROUGE-1", "summaries with an original lead sentence")
    for name, texts in versions.items():
        ours = [each["summary_text"] for each in summarize(["\n\n".join(text) for text in texts])]
        scores = [
            Rouge().compute(predictions=summaries, references=references[: options.rows])["rouge1"]
            for summaries in (ours, [" ".join(text[:3]) for text in texts])
        ]
        pairs = zip(used, ours, strict=True)
        kept = fmean(any(each in summary for each in story[:3]) for story, summary in pairs)
        print_row(name, *scores, f"{kept:.0%}")


if __name__ == "__main__":
    main()
