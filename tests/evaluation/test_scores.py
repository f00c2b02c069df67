import json

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer
from support import tiny
from support.stories import TEXTS, read_rows, stories, write_rows
from transformers import BertModel, EvalPrediction, Trainer, TrainingArguments, pipeline

from hf_hiergnn.evaluation import Rouge, copy_statistics, fusion_statistics, rouge_metrics
from hf_hiergnn.evaluation.baselines import lexrank
from hf_hiergnn.evaluation.bertscore import BertScorer
from hf_hiergnn.evaluation.bootstrap import paired_interval

KINDS = ["rouge1", "rouge2", "rougeL", "rougeLsum"]


def googles(predictions, references):
    scorer = RougeScorer(KINDS, use_stemmer=True)
    rows = [
        scorer.score(*(text.replace(". ", ".\n") for text in pair))
        for pair in zip(references, predictions, strict=True)
    ]
    return pytest.approx(
        {kind: 100 * np.mean([row[kind].fmeasure for row in rows]) for kind in KINDS}
    )


def test_rouge_equals_rouge_score():
    scores = Rouge().compute(predictions=TEXTS[:3], references=TEXTS[3:])
    assert scores == googles(TEXTS[:3], TEXTS[3:])
    assert scores["rougeLsum"] > scores["rougeL"]


def test_other_scripts_get_a_warning_and_a_way_out():
    same = {"predictions": ["Мельница снова работает"], "references": ["Мельница снова работает"]}
    with pytest.warns(UserWarning, match="tokenizer="):
        assert Rouge().compute(**same)["rouge1"] == 0
    assert Rouge().compute(**same, tokenizer=str.split)["rouge1"] == 100


def test_compute_metrics_decodes_padding_and_drops_repeated_rows():
    tokenizer = tiny.bart_tokenizer()
    ids = tokenizer(TEXTS, padding=True, return_tensors="np").input_ids
    ids[ids == tokenizer.pad_token_id] = -100
    found = rouge_metrics(tokenizer, rows=2)(EvalPrediction(ids[:3], ids[3:]))
    assert found == googles(TEXTS[:2], TEXTS[3:5])


def test_the_interval_is_seeded_paired_and_of_the_textbook_width():
    theirs, noise = np.random.default_rng(0).normal(size=(2, 400))
    ours = 50 * theirs + 1 + noise
    interval = paired_interval(ours, 50 * theirs)
    assert interval == paired_interval(ours, 50 * theirs)
    assert interval["high"] - interval["low"] == pytest.approx(
        2 * 1.96 * noise.std() / 20, rel=0.05
    )


def test_copying_and_fusion_on_a_worked_example():
    text = "The old mill will reopen soon. Oyster growers fear silt. Terns nest there. It rained."
    summary = "The old mill will grind. Terns nest there while oyster growers wait."
    copying = copy_statistics([text], [summary])
    assert (copying["coverage"], copying["copy_length"]) == (50, 3.5)
    assert list(fusion_statistics([text], [summary]).values()) == [50, 50, 0, 0]


def test_evaluate_scores_what_it_wrote_and_resumes(hiergnn, folders, family, data, tmp_path):
    command = ("evaluate", "--model", folders[family], "--test-file", data["test"])
    hiergnn(*command, "--output-dir", tmp_path)
    first = (tmp_path / "scores.json").read_text()
    scores, rows = json.loads(first), read_rows(data["test"])
    predictions = [row["summary_text"] for row in read_rows(tmp_path / "predictions.jsonl")]
    summaries = pipeline("summarization", folders[family])([row["article"] for row in rows])
    assert predictions == [each["summary_text"] for each in summaries]
    leads = [". ".join(row["article"].split(". ")[:3]) for row in rows]
    lead = scores["comparisons"]["lead-3"]
    assert {kind: lead[kind] for kind in KINDS} == googles(leads, [row["summary"] for row in rows])
    assert lead["difference"]["rouge1"]["mean"] == pytest.approx(scores["rouge1"] - lead["rouge1"])
    assert "5 already done" in hiergnn(*command, "--output-dir", tmp_path)[1]
    assert (tmp_path / "scores.json").read_text() == first


def test_a_predictions_file_is_matched_by_id(hiergnn, folders, data, tmp_path):
    rows = [{"id": row["id"], "summary_text": row["summary"]} for row in read_rows(data["test"])]
    path = write_rows(tmp_path / "mine.jsonl", rows[::-1])
    command = ("evaluate", "--predictions", path, "--test-file", data["test"])
    options = ("--compare-to", path, "--analyses", "copying", "fusion", "--baselines", "lexrank")
    bertscore = ("--bertscore", f"{folders['stock-bert']}:1")
    hiergnn(*command, *options, *bertscore, "--output-dir", tmp_path)
    scores = json.loads((tmp_path / "scores.json").read_text())
    assert (scores["rouge1"], scores["bertscore"]) == pytest.approx((100, 100))
    assert scores["comparisons"][str(path)]["differing_summaries"] == 0
    assert scores["analyses"]["fusion"]["predictions"]["compression"] == 100
    write_rows(path, rows[1:])
    assert "s500" in hiergnn(*command, "--output-dir", tmp_path, status=1)[1]


def test_the_graph_analysis_has_a_figure_for_each_layer(hiergnn, folders, data, tmp_path):
    options = ("--test-file", data["test"], "--analyses", "graph", "--output-dir", tmp_path)
    hiergnn("evaluate", "--model", folders["pointer"], *options)
    graph = json.loads((tmp_path / "scores.json").read_text())["analyses"]["graph"]
    assert len(graph["sparsity"]["edges"]) == 3
    assert 0 < graph["between_layers"]["roots"] < 1
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")


def test_lexrank_is_the_stationary_distribution_of_the_damped_cosines():
    sentences = ["The mill will reopen", "The old mill stood", "Terns nest", "Terns fear the mill"]
    words = sorted({word for each in sentences for word in each.lower().split()})
    counts = np.array([[each.lower().split().count(word) for word in words] for each in sentences])
    vectors = counts * (np.log(5 / (1 + (counts > 0).sum(0))) + 1)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    expected = np.linalg.solve(np.eye(4) - 0.85 * cosines / cosines.sum(0), np.full(4, 0.15 / 4))
    assert lexrank(sentences) == pytest.approx(expected, abs=1e-3)


def test_extractive_training_is_scored_on_its_three_best_sentences(tmp_path):
    (model, processor), rows = tiny.attn_gcn(), stories(5)
    texts, summaries = ([row[name] for row in rows] for name in ("article", "summary"))
    metrics = rouge_metrics(processor, sources=texts, references=summaries)
    arguments = TrainingArguments(tmp_path, per_device_eval_batch_size=2, use_cpu=True)
    trainer = Trainer(model, arguments, processor.collate, compute_metrics=metrics)
    found = trainer.evaluate(list(map(processor, texts, summaries)))
    chosen = [
        each["summary_text"]
        for each in pipeline("summarization", model, tokenizer=processor)(texts)
    ]
    assert {kind: found[f"eval_{kind}"] for kind in KINDS} == googles(chosen, summaries)
    with pytest.raises(ValueError, match="sources="):
        rouge_metrics(processor)


def test_bertscore_fails_before_the_work_or_else_keeps_rouge(
    hiergnn, folders, data, tmp_path, monkeypatch
):
    model = tiny.save(tmp_path / "bert", BertModel(tiny.bert_config()), tiny.bert_tokenizer())
    settings = json.loads((model / "tokenizer_config.json").read_text())
    (model / "tokenizer_config.json").write_text(
        json.dumps(settings | {"model_max_length": 10**30})
    )
    command = (
        "evaluate",
        "--model",
        folders["attn-gcn"],
        "--test-file",
        data["test"],
        "--output-dir",
        tmp_path / "out",
    )
    assert ":LAYER" in hiergnn(*command, "--bertscore", model, status=1)[1]
    assert not (tmp_path / "out").exists()
    hiergnn(*command, "--bertscore", f"{model}:1")
    (tmp_path / "out/scores.json").unlink()
    score = BertScorer.__call__
    monkeypatch.setattr(
        BertScorer, "__call__", lambda self, a, b: score(self, a, b) if len(a) == 1 else int("x")
    )
    hiergnn(*command, "--bertscore", f"{model}:1", status=1)
    assert json.loads((tmp_path / "out/scores.json").read_text())["rouge1"] > 0
