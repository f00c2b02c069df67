"""What a brief opens with, and what each of its sentences brings along."""

from dataclasses import replace

import pytest
from support import tiny
from support.stories import report, story
from support.writing import saying
from transformers import pipeline

from hf_hiergnn import SummarizationPipeline, load_bundled
from hf_hiergnn.document.parser import combine, parse
from hf_hiergnn.questions.search import Found
from hf_hiergnn.render.markdown import render_markdown
from hf_hiergnn.selection.budget import Budget
from hf_hiergnn.selection.context import Faults
from hf_hiergnn.selection.ranking import Ranking
from hf_hiergnn.summarize import abstractive
from hf_hiergnn.summarize.brief import assemble_brief
from hf_hiergnn.summarize.options import Options

FILLER = " ".join(story(seed, 1)["article"] for seed in range(30))
VERDICT = "The inquiry found that rust caused the collapse."


def ranked(text, *keys, minor=()):
    """Score the sentences that hold `keys` highly, in that order, and the rest by position."""
    document = parse(text)

    def score(index):
        own = (0.9 - 0.1 * at for at, key in enumerate(keys) if key in document.text_of(index))
        is_minor = any(each in document.text_of(index) for each in minor)
        return next(own, 0.2 if is_minor else 0.05 / (1 + index / 100))

    return Ranking.of(document, list(map(score, document.body)))


def brief(text, *keys, words=60, minor=()):
    summary = assemble_brief(ranked(text, *keys, minor=minor), words)
    return summary.result(Options(cite=True), "cpu")


def texts(result):
    return [each["text"] for each in result["sources"]]


def test_a_brief_opens_with_its_main_point_wherever_that_stands():
    result = brief(report().replace("## Part D\n\n", f"## Part D\n\n{VERDICT} "), "rust")
    lead, first = result["sections"][:2]
    assert (lead["is_lead"], lead["summary_text"], first["heading"]) == (True, VERDICT, "Part A")
    assert result["summary_text"].count(VERDICT) == 1
    assert (
        render_markdown(result).decode().startswith(f"# Summary\n\n{VERDICT} [p. 4]\n\n## Part A\n")
    )


def test_a_lead_has_at_most_two_sentences_the_most_important_first():
    text = f"Two lorries fell. The pier is closed for a year. {FILLER}\n\n{VERDICT}"
    lead = brief(text, "rust", "closed", "lorries")["sections"][0]
    assert lead["summary_text"] == f"{VERDICT} The pier is closed for a year."


@pytest.mark.parametrize("fault", Faults._fields)
def test_a_sentence_with_a_likely_fault_gives_way_however_high_it_scores(fault):
    ranking = ranked(
        f"{FILLER} Forecasts involve risks and uncertainties. {VERDICT}", "risks", "rust"
    )
    *_, notice, verdict = ranking.document.body
    judged = replace(ranking, faults={notice: Faults(**{fault: 0.9})})
    assert [Budget(each, 9).spend() for each in (ranking, judged)] == [[notice], [verdict]]


def test_a_list_item_is_not_held_to_be_a_whole_sentence():
    ranking = ranked(f"{FILLER}\n\nThe tenant shall not:\n\n(a) sublet;\n\n(b) store fuel.", "fuel")
    item = ranking.document.body[-1]
    assert item in Budget(replace(ranking, faults={item: Faults(1, 1)}), 12).spend()


def test_no_part_of_a_text_is_given_words_that_it_has_not_earned():
    chosen = texts(brief(FILLER, words=30))
    assert max(map(FILLER.index, chosen)) < 2 * len(FILLER) / 3


def test_each_of_several_files_opens_with_its_own_main_point():
    points = [f"The bank {verb} its rate on Monday." for verb in ("raised", "cut", "held")]
    files = [(f"{n}.txt", f"{story(n, 3)['article']} {point}") for n, point in enumerate(points)]
    sections = brief(combine(files), "raised", "cut its", "held", words=40)["sections"]
    assert [each["heading"] for each in sections] == ["0.txt", "1.txt", "2.txt"]
    assert all(map(str.startswith, (each["summary_text"] for each in sections), points))


def test_a_files_main_point_does_not_give_way_to_one_like_it_in_another_file():
    point = "The committee decided today to {} the target range for its policy rate."
    points = [point.format(verb) for verb in ("keep", "raise")]
    files = [(f"{n}.txt", f"{story(n, 3)['article']} {each}") for n, each in enumerate(points)]
    assert texts(brief(combine(files), "to keep", "to raise", words=26)) == points


def test_a_lead_from_one_paragraph_keeps_the_texts_order():
    passage = f"The pier fell on Monday. {VERDICT}"
    lead = brief(f"{FILLER}\n\n{passage}", "rust", "pier fell")["sections"][0]
    assert lead["summary_text"] == passage


def test_each_file_is_scored_as_it_would_be_alone(folders):
    extract = pipeline("summarization", folders["documents"], explain=True)
    files = [story(1, 6)["article"], story(2, 4)["article"]]

    def scores(text):
        return [each["score"] for each in extract(text)[0]["sentences"] if each["role"] == "body"]

    together = scores(combine(zip("ab", files, strict=True)))
    assert together == pytest.approx(scores(files[0]) + scores(files[1]), abs=1e-5)


def test_a_meetings_decisions_come_first_with_their_speakers():
    turns = [f"{name}: {story(n, 1)['article']}" for n, name in enumerate(["Ann", "Bo", "Cy"] * 5)]
    decided = ["Ann: We will sell the van.", "Bo: Fees go up in May.", "Cy: I will tell members."]
    meeting = "\n".join([*turns[:9], decided[0], *turns[9:], *decided[1:]])
    lead = brief(meeting, "van", "Fees", "members")["sections"][0]
    assert lead["summary_text"] == " ".join(decided)


def test_a_list_item_comes_with_its_lead_in_once_and_cites_it():
    clause = "The tenant shall not:\n\n(a) sublet the quay;\n\n(b) store fuel; or\n\n(c) keep pigs."
    result = brief(f"{VERDICT}\n\n{FILLER}\n\n{clause}", "rust", minor=("fuel", "pigs"))
    assert texts(result)[-2:] == ["The tenant shall not: … (b) store fuel; or", "(c) keep pigs."]
    assert [each["paragraph"] for each in result["sources"][-2]["cites"]] == [5, 3]


@pytest.mark.parametrize(
    ("passage", "key"),
    [
        ("The ministry bought a ferry. It sank within a month.", "sank"),
        ("Officials said that the pier was safe. However, nobody had inspected it.", "safe"),
        ("The owner argues that the notice was valid. We disagree entirely.", "valid"),
    ],
)
def test_a_sentence_brings_its_antecedent_or_its_rebuttal_or_gives_way(passage, key):
    ranking = ranked(f"{FILLER} {passage}", key)

    def chosen(words):
        return " ".join(map(ranking.document.text_of, Budget(ranking, words).spend()))

    assert passage in chosen(30)
    assert key not in chosen(8)


def test_the_decoder_reads_a_long_texts_main_point_first(tiny_bundles, monkeypatch):
    summarize = pipeline("summarization")
    text = report(8).replace("## Part H\n\n", f"## Part H\n\n{VERDICT} ")
    ranking = ranked(text, "rust")
    excerpts = summarize._summarizer.excerpts
    rates = excerpts.search(ranking.document, None, None).ranking.rates
    monkeypatch.setattr(excerpts, "search", lambda *_: Found(replace(ranking, rates=rates)))
    read = summarize.preprocess(text, max_length=70).parts[0].excerpt.text
    assert read.startswith(f"The harbour's year\n{VERDICT} ")


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Rust caused the collapse.", "Rust caused the collapse."),
        ("The harbour's year.", f"{VERDICT} The harbour's year."),
    ],
)
def test_a_long_texts_summary_opens_with_the_main_point_if_the_decoder_drops_it(
    tiny_bundles, monkeypatch, written, expected
):
    model, tokenizer = load_bundled("hiergnn-bart-cnn")
    model.generation_config.update(max_length=70, no_repeat_ngram_size=0)
    summarize = SummarizationPipeline(model, tokenizer)
    text = report(20).replace("## Part H\n\n", f"## Part H\n\n{VERDICT} ")
    ranking, excerpts = ranked(text, "rust"), summarize._summarizer.excerpts
    rates = excerpts.search(ranking.document, None, None).ranking.rates
    monkeypatch.setattr(excerpts, "search", lambda *_: Found(replace(ranking, rates=rates)))
    assert summarize(text, **saying(written))[0]["summary_text"] == expected


def test_a_summary_is_not_trimmed_down_to_a_fragment(monkeypatch):
    model, tokenizer = tiny.bart()
    model.generation_config.update(max_length=60)
    mended = ["Later.", f"The visitor found {'a lantern and a basket and ' * 9}a violin."]
    monkeypatch.setattr(abstractive, "without_miscopies", lambda *_: mended)
    [result] = SummarizationPipeline(model, tokenizer)(report(20), **saying("Later. It rained."))
    assert result["summary_text"] == " ".join(mended)


@pytest.mark.parametrize(("word", "is_mended"), [("lantern", False), ("zeppelin", True)])
def test_a_long_texts_summary_has_the_source_in_place_of_a_wrong_copy(word, is_mended):
    model, tokenizer = tiny.bart()
    model.generation_config.update(max_length=100, no_repeat_ngram_size=0)
    summarize = SummarizationPipeline(model, tokenizer)
    source = "The visitor found a lantern and a basket near the harbour by the\n   bridge."
    text = f"{source}\n\n{report(12)}"
    written = f"The visitor found a {word} and a basket near the harbour."
    [result] = summarize(text, **saying(written))
    assert result["summary_text"] == (" ".join(source.split()) if is_mended else written)
