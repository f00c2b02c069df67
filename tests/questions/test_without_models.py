"""Queries where the reranker and the reader cannot be loaded, and what needs neither."""

import pytest
import torch
from support.stories import report
from support.writing import saying
from transformers import pipeline

from hf_hiergnn.document.parser import parse
from hf_hiergnn.questions.retrieval import Index
from hf_hiergnn.questions.wording import Kind, kind_of
from hf_hiergnn.selection.ranking import rank_by_words

pytestmark = [
    pytest.mark.usefixtures("no_question_models"),
    pytest.mark.filterwarnings("ignore:.*cannot be loaded"),
]
FACT = "The dredging of the channel will cost nine million pounds."
TEXT = report().replace("## Part C\n\n", f"## Part C\n\n{FACT} ")


@pytest.mark.parametrize(
    ("kind", "queries"),
    [
        (Kind.FACT, "Who decided?|how many staff are there|Is it safe?|What did it cost?|Price?"),
        (
            Kind.TOPIC,
            "dredging|Summarize the costs.|What did Ann say about tax?|Can you list fees?",
        ),
        (Kind.SUMMARY, "What decisions were made?|What are the key findings?|Summarize it.|?"),
    ],
)
def test_a_query_is_known_by_its_wording(kind, queries):
    assert set(map(kind_of, queries.split("|"))) == {kind}


@pytest.mark.parametrize("name", ["attn-gcn", "bart", "stock-bart"])
def test_a_question_gets_its_nearest_sentences_and_says_that_none_was_read(folders, name):
    summarize = pipeline("summarization", folders[name])
    with pytest.warns(UserWarning, match="ms-marco.* cannot be loaded.*offline"):
        [result] = summarize(TEXT, query="What will dredging cost?")
    assert result["summary_text"].startswith(FACT)
    assert result["answer"] is None
    assert "No answer was looked for" in result["warning"]


@pytest.mark.parametrize("name", ["attn-gcn", "bart"])
def test_a_query_on_another_subject_gets_nothing(folders, name):
    summarize = pipeline("summarization", folders[name])
    [result] = summarize(TEXT, query="How do volcanoes erupt?", explain=True)
    assert (result["summary_text"], result["sources"], result["answer"]) == ("", [], None)
    assert "does not touch" in result["warning"]


@pytest.mark.parametrize("options", [{}, {"num_sentences": 5}, {"words": 40}, {"words": 150}])
def test_the_best_sentence_leads_at_any_length(folders, options):
    [result] = pipeline("summarization", folders["attn-gcn"])(TEXT, query="dredging", **options)
    assert result["summary_text"].startswith(FACT)
    assert result["summary_text"].count(FACT) == 1
    assert "warning" not in result


def test_the_sentence_before_tells_what_it_stands_for():
    text = "The ferry was sold. It cost a million. The crane was bought. It cost a billion."
    index = Index(rank_by_words(parse(text)), None)
    ferry, crane = (index.relevance(f"What did the {it} cost?").own for it in ("ferry", "crane"))
    assert ferry[1] > ferry[3]
    assert crane[3] > crane[1]


def test_a_topic_is_written_up_after_its_best_sentence(folders):
    summarize = pipeline("summarization", folders["bart"])
    summarize.model.generation_config.max_length = 100
    assert summarize.preprocess(TEXT, query="dredging").parts[0].excerpt.text.startswith(FACT)
    other = "The harbour was calm."
    [result] = summarize(f"{other} {FACT}", query="dredging", explain=True, **saying(other))
    assert [each["text"] for each in result["sources"]] == [FACT, other]


def test_a_question_still_gives_tokens_to_a_caller_who_asks_for_them(folders):
    summarize = pipeline("summarization", folders["bart"])
    asked = {"query": "What will dredging cost?"}
    assert len(summarize(TEXT, return_tensors=True, **asked)[0]["summary_token_ids"]) > 2
    assert len(summarize(TEXT, num_return_sequences=2, **asked)) == 2


def test_a_question_about_the_whole_text_gets_its_summary(folders):
    extract = pipeline("summarization", folders["documents"])
    [result] = extract(TEXT, query="What decisions were made?")
    assert result == extract(TEXT)[0] | {"answer": None}


def test_a_topic_with_a_name_that_the_text_lacks_says_so(folders):
    extract = pipeline("summarization", folders["attn-gcn"])
    [result] = extract(TEXT, query="Describe the cost of dredging in Leeds")
    assert result["warning"] == 'The text never mentions "Leeds".'


def test_a_meetings_sentences_keep_their_speaker(folders):
    meeting = "Ann: Good morning to all. The dredging will cost a lot.\nBo: I see. Let us eat now."
    extract = pipeline("summarization", folders["attn-gcn"])
    [result] = extract(meeting, query="dredging", num_sentences=1)
    assert result["summary_text"] == "Ann: The dredging will cost a lot."


def test_a_second_question_encodes_only_itself_until_the_text_or_the_weights_change(folders):
    extract, tokens = pipeline("summarization", folders["documents"]), []
    extract.model.backbone.register_forward_pre_hook(lambda _, ids: tokens.append(ids[0].numel()))

    def encoded(text, query):
        tokens.clear()
        extract(text, query=query)
        return sum(tokens)

    assert encoded(TEXT, "dredging") > 10 * encoded(TEXT, "the channel")
    assert encoded(f"{TEXT} More.", "dredging") > 100
    with torch.no_grad():
        next(extract.model.parameters()).mul_(2)
    assert encoded(TEXT, "dredging") > 100
