"""A brief's time beside a news summary's, and what `verify` adds, in alternation.

python benchmarks/briefs.py news.jsonl reports.jsonl
"""

import argparse
from statistics import fmean

from measuring import cpu_name, load_pipeline, read_rows, timed

TEXT_WORDS, BRIEF_WORDS = 10_000, 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("news")
    parser.add_argument("reports")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    news = [row["article"] for row in read_rows(options.news, 2 * options.rounds)]
    words = " ".join(row["article"] for row in read_rows(options.reports)).split()
    summarize = load_pipeline("hiergnn-bart-cnn")
    summarize(news[0], words=100, verify=True)
    summarize(news[0], verify=True)
    times: dict[str, list[float]] = {"news": [], "brief": [], "verified": []}
    for at in range(options.rounds):
        text = " ".join(words[at * TEXT_WORDS :][:TEXT_WORDS])
        times["news"] += [timed(summarize, each, truncation=True)[0] for each in news[2 * at :][:2]]
        times["brief"].append(timed(summarize, text, words=BRIEF_WORDS)[0])
        times["verified"].append(timed(summarize, text, words=BRIEF_WORDS, verify=True)[0])
    story, brief, verified = map(fmean, times.values())
    print(f"{cpu_name()}: a story {story:.1f} s, a brief {brief:.1f} s, verified {verified:.1f} s")
    print(f"A brief takes {brief / story:.1f} stories, and verify adds {verified / brief - 1:.0%}.")


if __name__ == "__main__":
    main()
