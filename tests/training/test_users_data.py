"""Training as a team would: other scripts, their own labels, early stopping, saved settings."""

import json
import random

import pytest
import torch
from support import tiny
from support.stories import stories, story, write_rows
from transformers import BertModel, BertTokenizer, GenerationConfig, pipeline

from hf_hiergnn import HierGNNBartForConditionalGeneration
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.models.sentence_finder import SentenceFinder

NAMES = "Анна Борис Вера Глеб Дарья Егор Жанна Иван".split()
DEEDS = "видит красит чинит ищет несёт моет".split()
THINGS = "лодку крышу лампу книгу дверь сеть карту".split()


def russian(seed):
    """Six sentences, of which the council's decision is the summary."""
    draw = random.Random(seed).choice
    sentences = [f"{draw(NAMES)} {draw(DEEDS)} {draw(THINGS)}." for _ in range(5)]
    sentences.insert(seed % 6, planted := f"Совет решил купить {draw(THINGS)}.")
    return {"text": " ".join(sentences), "summary": planted}


def test_an_extractive_model_learns_to_pick_a_russian_sentence(hiergnn, tmp_path):
    rows = list(map(russian, range(36)))
    tokenizer = BertTokenizer().train_new_from_iterator([each["text"] for each in rows], 300)
    torch.manual_seed(0)
    config = tiny.bert_config()
    config.vocab_size = len(tokenizer)
    tiny.save(tmp_path / "bert", BertModel(config), tokenizer)
    write_rows(tmp_path / "train.jsonl", rows)
    hiergnn(
        *("train", "--model", tmp_path / "bert", "--output-dir", tmp_path / "run"),
        *("--train-file", tmp_path / "train.jsonl", "--validation-file", tmp_path / "train.jsonl"),
        *"--word-dim 16 --max-steps 120 --graph-learning-rate 0.003".split(),
    )
    assert json.loads((tmp_path / "run/eval_results.json").read_text())["eval_rouge1"] > 30
    new = list(map(russian, range(100, 112)))
    results = pipeline("summarization", str(tmp_path / "run"))(new, num_sentences=1)
    assert [each["summary_text"] for each in results] == [each["summary"] for each in new]


def test_validation_scores_a_written_summary_in_russian(hiergnn, folders, tmp_path, monkeypatch):
    write_rows(table := tmp_path / "a.jsonl", [row := russian(0)])
    written = tiny.bart_tokenizer()(row["summary"], return_tensors="pt").input_ids
    monkeypatch.setattr(HierGNNBartForConditionalGeneration, "generate", lambda *_, **__: written)
    options = "--validation-file", table, "--predict-with-generate", "--output-dir", tmp_path
    hiergnn("train", "--model", folders["bart"], *options)
    assert json.loads((tmp_path / "eval_results.json").read_text())["eval_rouge1"] == 100


def test_training_stops_if_no_row_has_a_positive_label(hiergnn, folders, tmp_path):
    write_rows(tmp_path / "a.jsonl", [{"text": "It rained. It cleared.", "summary": "Дождь."}])
    command = "--model", folders["attn-gcn"], "--train-file", tmp_path / "a.jsonl"
    assert "nothing to learn" in hiergnn("train", *command, "--output-dir", tmp_path, status=1)[1]


@pytest.mark.parametrize(
    "sentences",
    [
        ["बारिश हुई।", "नाव चली।", "सभा हुई।", "मिल खुलेगी।"],
        ["今天下雨。", "船开了。", "工厂将重新开放。"],
    ],
    ids=["hindi", "chinese"],
)
def test_sentences_and_words_are_found_in_other_scripts(folders, sentences):
    text = (" " * (" " in sentences[0])).join(sentences)
    assert split_sentences(text) == sentences
    tokenizer = BertTokenizer().train_new_from_iterator([text + " a"], 100)
    finder = SentenceFinder(len(tokenizer))
    finder.read_vocabulary(tokenizer)
    assert finder(torch.tensor([tokenizer(text).input_ids])).max() == len(sentences) - 1
    [result] = pipeline("summarization", folders["attn-gcn"])(text, words=4, explain=True)
    assert 0 < len(result["sources"]) < len(sentences)


def test_a_users_labels_are_scored_in_validation_and_by_evaluate(hiergnn, folders, tmp_path):
    # Three sentences are selected, which here is all. The second is two to our own splitter.
    sentences = ["It rained all day.", "The ferry sailed. It came back.", "The mill is shut."]
    rows = [{"text": sentences, "keep": marks} for marks in ([0, 1, 0], [1, 1, 0])]
    write_rows(table := tmp_path / "a.jsonl", rows)
    common = "--model", folders["attn-gcn"], "--label-column", "keep", "--output-dir"
    files = "--train-file", table, "--validation-file", table
    hiergnn("train", *files, "--max-steps", 1, *common, tmp_path / "run")
    printed = hiergnn("evaluate", "--test-file", table, *common, tmp_path / "scores")
    validation = json.loads((tmp_path / "run/eval_results.json").read_text())
    scores = json.loads((tmp_path / "scores/scores.json").read_text())
    for name, expected in {"precision": 50, "recall": 100, "f1": 200 / 3}.items():
        assert scores[name] == validation[f"eval_{name}"] == pytest.approx(expected)
    assert "precision 50.00" in "".join(printed)


def test_early_stopping_ends_a_run_that_gains_nothing(hiergnn, folders, family, tmp_path):
    write_rows(table := tmp_path / "a.jsonl", stories(4))
    hiergnn(
        *("train", "--model", folders[family], "--output-dir", tmp_path / "run"),
        *("--train-file", table, "--validation-file", table),
        *"--learning-rate 0 --graph-learning-rate 0 --max-steps 50 --eval-steps 2".split(),
        *("--early-stopping-patience", 2),
    )
    state = json.loads((tmp_path / "run/trainer_state.json").read_text())
    assert state["global_step"] == 6
    assert state["best_model_checkpoint"].endswith("checkpoint-2")


@pytest.mark.parametrize("beams", [[], ["--num-beams", 1]], ids=["default", "greedy"])
def test_the_pipelines_settings_are_saved_for_generate(hiergnn, tmp_path, beams):
    model = tiny.stock_bart()  # As bart-base has them:
    model.generation_config = GenerationConfig.from_model_config(model.config)
    model.generation_config.update(num_beams=4, early_stopping=True, _from_model_config=False)
    model.config.task_specific_params = {"summarization": {"min_length": 25, "max_length": 40}}
    tiny.save(tmp_path / "base", model, tokenizer := tiny.bart_tokenizer())
    write_rows(table := tmp_path / "a.jsonl", [{"text": "A map.", "summary": "The map " * 13}])
    hiergnn(
        *("train", "--model", tmp_path / "base", "--output-dir", tmp_path / "run"),
        *("--train-file", table, "--max-steps", 1, *beams),
    )
    summarize, text = pipeline("summarization", str(tmp_path / "run")), story(0, 7)["article"]
    [ids] = summarize.model.generate(**tokenizer(text, return_tensors="pt"))
    assert len(ids) >= 25
    options = {"whole_sentences": False, "return_tensors": True, "min_length": 25}
    assert ids.tolist() == summarize(text, **options)[0]["summary_token_ids"].tolist()


def test_an_extractive_model_learns_to_put_a_rows_key_fact_first(hiergnn, folders, tmp_path):
    def row(seed):
        sentences = split_sentences(stories(1, seed)[0]["article"])
        sentences.insert(seed % 4, fact := "The whole market lost the map.")
        return {"article": " ".join(sentences), "summary": sentences[-1], "facts": [fact]}

    write_rows(tmp_path / "train.jsonl", list(map(row, range(24))))
    hiergnn(
        *("train", "--model", folders["documents"], "--output-dir", tmp_path / "run", "--facts"),
        *("--train-file", tmp_path / "train.jsonl"),
        *"--max-steps 40 --graph-learning-rate 0.01".split(),
    )
    new = list(map(row, range(100, 108)))
    results = pipeline("summarization", str(tmp_path / "run"))(new, explain=True)
    tops = [max(each["sentences"], key=lambda one: one["score"])["text"] for each in results]
    assert tops == [each["facts"][0] for each in new]
