"""Structure, lengths in words, and briefs."""

import math

import pytest
from support import tiny
from support.stories import report, story
from support.writing import Copies, saying
from transformers import AutoConfig, AutoModelForSeq2SeqLM, pipeline

from hf_hiergnn import SummarizationPipeline
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.selection import graph
from hf_hiergnn.selection.rates import WordRates

REPORT = report()
MILL = "Residents voted to spend 2.3 million pounds on the U.S. wheel. " + story(0, 5)["article"]


@pytest.fixture(scope="module", params=["attn-gcn", "documents"])
def extract(folders, request):
    return pipeline("summarization", folders[request.param])


@pytest.fixture(scope="module")
def write(folders):
    return pipeline("summarization", folders["bart"])


def read_by(summarize, text, **options):
    source = summarize.preprocess(text, **options)
    return " ".join(part.excerpt.text for part in source.parts)


def test_only_body_text_is_chosen_and_each_sentence_once(extract):
    text = f"{REPORT}\n\n## Again\n\n{story(100, 1)['article']}"
    [result] = extract(text, num_sentences=99, explain=True)
    chosen = [each for each in result["sentences"] if each["selected"]]
    assert {each["role"] for each in chosen} == {"body"}
    assert len({each["text"] for each in chosen}) == len(chosen) == 36
    assert all(text[each["start"] : each["end"]] == each["text"] for each in result["sentences"])
    assert ("Part B", 2) in {(each["section"], each["page"]) for each in chosen}


def test_of_a_long_text_the_decoder_reads_the_title_and_body_and_says_how_much(write):
    # A text that fits, or is truncated, is read as it is: see test_whole_text.py.
    title, _, read = read_by(write, REPORT).partition("\n")
    assert REPORT.startswith(f"# {title}\n")
    assert not any(mark in read for mark in ("#", "|", "Part", "Tides", "\f"))
    [result] = write(REPORT, explain=True)
    assert result["tokens_read"] == len(tiny.bart_tokenizer()(f"{title}\n{read}").input_ids)
    roles = {result["sentences"][at]["role"] for s in result["sources"] for at in s["sentences"]}
    assert roles <= {"body", "heading"}


def test_a_model_whose_own_limit_holds_the_text_gets_all_of_it():
    shape = {name: value for name, value in tiny.BART_SHAPE.items() if "position" not in name}
    config = AutoConfig.for_model(
        "led", vocab_size=600, attention_window=16, max_encoder_position_embeddings=4096, **shape
    )
    summarize = SummarizationPipeline(
        AutoModelForSeq2SeqLM.from_config(config), tiny.bart_tokenizer()
    )
    text = story(0, 200)["article"]
    assert read_by(summarize, text) == text
    assert "tokens_read" not in summarize(text, max_length=4)[0]


def test_the_bundled_graph_chooses_what_the_decoder_reads(tiny_bundles, write):
    by_graph = read_by(pipeline("summarization"), REPORT)
    # The first line is the title, which the excerpt of a long text keeps.
    assert set(split_sentences(by_graph.partition("\n")[2])) <= set(split_sentences(REPORT))
    assert by_graph != read_by(write, REPORT)


@pytest.mark.parametrize("is_there", [True, False])
def test_the_download_of_the_graphs_backbone_is_announced(
    tiny_bundles, monkeypatch, caplog, is_there
):
    monkeypatch.setattr(graph, "is_offline_mode", lambda: False)
    monkeypatch.setattr(graph, "is_downloaded", lambda _: is_there)
    pipeline("summarization")(REPORT)
    assert ("to rank sentences" in caplog.text) != is_there


@pytest.mark.parametrize("words", [7, 40, 150])
def test_an_extract_keeps_within_15_percent_above_its_words(extract, words):
    [result] = extract(REPORT, words=words)
    assert 0.9 * words <= len(result["summary_text"].split()) <= 1.15 * words


def test_where_no_sentence_fits_the_result_says_so(extract):
    assert extract(REPORT, words=3) == [
        {"summary_text": "", "warning": "No sentence fits in 3 words."}
    ]


def test_a_words_chance_is_poissons():
    rates = WordRates([], [], {"mill": 0.02})
    expected = 1 - sum(math.exp(-2) * 2**count / math.factorial(count) for count in range(3))
    assert rates.chance("mill", 100, beyond=2) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [REPORT, " ".join(each for each in REPORT.split("\n\n")[2:-3:2])],
    ids=["headings", "none"],
)
def test_a_brief_covers_its_text_in_sections(write, text):
    [result] = write(text, words=120, explain=True)
    assert 0.85 * 120 <= len(result["summary_text"].split()) <= 1.15 * 120
    sections = result["sections"]
    assert result["summary_text"] == "\n\n".join(each["summary_text"] for each in sections)
    for section in sections:  # This model writes nonsense, so every sentence is a source's.
        assert all(
            each in text[section["start"] : section["end"]]
            for each in split_sentences(section["summary_text"])
        )
    assert [each.get("is_lead", False) for each in sections[:2]] == [True, False]
    assert (sections[1]["heading"] == "Part A") == (text is REPORT)


@pytest.mark.parametrize(
    ("edit", "stays"),
    [
        (lambda text: text.replace(" near the", " by the"), True),
        (lambda text: text.replace(" near the", " with Zed near the"), False),
        (lambda text: text.replace(" a ", " 12 "), False),
        (lambda text: text.replace(" near the", ' "at the" near the'), False),
        (lambda text: text.replace(" near the", " not near the"), False),
    ],
    ids=["reworded", "name", "number", "quotation", "negation"],
)
def test_in_a_brief_an_invention_gives_way_to_its_source(edit, stays):
    model, tokenizer = tiny.bart()
    model.generation_config.update(max_length=100, num_beams=1, no_repeat_ngram_size=0)
    summarize = SummarizationPipeline(model, tokenizer)
    passages = [part.excerpt.text for part in summarize.preprocess(REPORT, words=100).parts]
    [result] = summarize(REPORT, words=100, logits_processor=[Copies(map(edit, passages))])
    assert any(each not in REPORT for each in split_sentences(result["summary_text"])) == stays


def test_a_brief_never_opens_a_sentence_with_a_stray_this(write, no_question_models):
    text = REPORT.replace(
        ". ", ". This made the violin maker laugh. However, nobody minded the old ladder. ", 1
    )
    [result] = write(text, words=60, query="violin maker laugh ladder minded")
    sentences = split_sentences(result["summary_text"])
    for last, sentence in zip(["", *sentences], sentences, strict=False):
        assert not sentence.startswith(("This", "However")) or (
            last and f"{last} {sentence}" in text
        )


@pytest.mark.parametrize("cut", ["spend 2.", "spend 2", "on the U."])
def test_a_cut_leaves_no_half_number_or_abbreviation(write, cut):
    start = MILL[: MILL.index(cut) + len(cut)]
    limit = len(tiny.bart_tokenizer()(start).input_ids)
    with pytest.warns(UserWarning, match="Not even one sentence"):
        [result] = write(MILL, max_length=limit + 1, **saying(MILL))
    assert result["summary_text"] == start.rpartition(" ")[0]


def test_a_forced_length_warns_and_names_words(write):
    with pytest.warns(UserWarning, match="use words"):
        write("The library is closed on Monday.", min_length=30)


@pytest.mark.parametrize(
    "options",
    [
        {"words": 0},
        {"words": 9, "max_length": 9},
        {"words": 90, "return_tensors": True},
        {"query": " "},
        {"query": "a", "truncation": True},
    ],
    ids=str,
)
def test_options_that_do_not_combine_are_refused(write, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        write(REPORT, **options)


def test_a_stored_setting_to_prefer_the_root_changes_nothing(tmp_path):
    model, tokenizer = tiny.FAMILIES["bart"]()
    model.config.task_specific_params = {"summarization": {"prefer_root": True}}
    folder = str(tiny.save(tmp_path, model, tokenizer))
    write = pipeline("summarization", folder, num_beams=4, max_length=20)
    texts = [story(seed, 4)["article"] for seed in range(12)]
    assert write(texts) == [beams[0] for beams in write(texts, num_return_sequences=4)]
