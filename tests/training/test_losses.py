"""The losses beside the likelihood, in a user's own script and through the command."""

import json
import math
from itertools import combinations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from support import tiny
from support.stories import stories, write_rows
from torch.testing import assert_close
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainingArguments

import hf_hiergnn as hh
from hf_hiergnn.training.candidates.quality import Judge
from hf_hiergnn.training.candidates.writing import CandidateWriter
from hf_hiergnn.training.losses.alignment import copied_sentences
from hf_hiergnn.training.measures import graph_measures

MODELS = {
    "bart": tiny.FAMILIES["bart"],
    "no attention": lambda: tiny.bart(graph_attention=False),
    "no graph": lambda: tiny.bart(graph_layers=0),
    "pointer": tiny.pointer,
    "t5": lambda: tiny.stock("t5"),
}
TEXT = (
    "The mill at Port Ellery will reopen in May. The council voted to spend 2 million pounds. "
    "Ada Brook, the mayor, said that work starts next week. The sluice gates broke in a storm."
)


def examples_of(preprocessor, count):
    rows = []
    for row in stories(count):
        batch = preprocessor(row["article"], text_target=row["summary"])
        rows.append({name: list(batch[name]) for name in ("input_ids", "labels")})
    return rows


def trainer_of(model, preprocessor, rows, folder, losses, **arguments):
    usual = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, "logging_steps": 1}
    return hh.GraphTrainer(
        model,
        Seq2SeqTrainingArguments(folder, **usual | arguments),
        DataCollatorForSeq2Seq(getattr(preprocessor, "tokenizer", preprocessor), model),
        rows,
        losses=losses,
    )


@pytest.mark.parametrize("name", MODELS)
@torch.no_grad()
def test_the_ranking_loss_is_the_mean_hinge_of_scores_found_one_at_a_time(name, tmp_path):
    model, preprocessor = MODELS[name]()
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0
        elif isinstance(getattr(module, "dropout", None), float):
            module.dropout = 0.0
    model.generation_config.length_penalty = 2.0
    rows = examples_of(preprocessor, 3)
    columns = [[[5, 6, 7, 2], [8, 2], [9, 5, 6, 7, 8, 2]], [], [[7, 7, 2], [6, 9, 9, 9, 2]]]
    expected = 0.0
    for row, candidates in zip(rows, columns, strict=True):
        row["candidates"], scores = candidates, []
        for ids in candidates:
            surprise = model(torch.tensor([row["input_ids"]]), labels=torch.tensor([ids])).loss
            mean_length = sum(map(len, candidates)) / len(candidates)
            scores.append(-surprise * len(ids) / len(ids) ** 2 * mean_length)
        pairs = list(combinations(range(len(scores)), 2))
        hinges = [max(0, 0.07 * (j - i) - scores[i] + scores[j]) for i, j in pairs]
        expected += len(row["labels"]) * sum(hinges) / max(len(pairs), 1)
    expected /= sum(len(row["labels"]) for row in rows)

    def total(losses):
        trainer = trainer_of(model, preprocessor, rows, tmp_path, losses)
        return trainer.compute_loss(model.train(), trainer.data_collator(rows))

    assert expected > 0
    added = total([hh.RankingLoss(3.0)]) - total([hh.RankingLoss(0.0)])
    assert_close(added, 3 * expected, atol=1e-3, rtol=1e-3)


def test_a_users_script_learns_the_order_of_its_candidates(tmp_path):
    model, tokenizer = tiny.bart()
    rows, source = examples_of(tokenizer, 8), stories(8)
    ranked = hh.ranked_candidates(
        model,
        tokenizer,
        [row["input_ids"] for row in rows],
        *([row[name] for row in source] for name in ("article", "summary")),
        count=8,
        cache_dir=tmp_path,
    )
    assert {len(candidates) for candidates in ranked} == {4}
    rows = [row | {"candidates": found} for row, found in zip(rows, ranked, strict=True)]
    losses = [hh.RankingLoss(10), hh.AlignmentLoss(1)]
    trainer = trainer_of(model, tokenizer, rows, tmp_path, losses, max_steps=40, learning_rate=1e-2)
    trainer.train()
    first, last = trainer.state.log_history[0], trainer.state.log_history[-2]
    assert last["ranking_loss"] < first["ranking_loss"] / 4
    assert last["alignment_loss"] < first["alignment_loss"] / 2
    assert 0 < last["graph_attention_entropy"] < 1
    assert 0 < last["tree_entropy"] < 1
    trainer.args.predict_with_generate = True  # The rows' candidates must not reach `generate`.
    assert len(trainer.predict(rows).predictions) == len(rows)


def test_a_users_own_loss_gets_its_column_and_may_run_the_model(tmp_path):
    class Unlikely(hh.Loss):
        columns = ("banned",)

        def __call__(self, step):
            source = {name: step.inputs[name] for name in ("input_ids", "attention_mask")}
            step.measures["banned"] = step.wrapped(**source, labels=step.batch["banned"]).loss
            return -step.over_labels(step.measures["banned"])

    model, tokenizer = tiny.bart()
    rows = examples_of(tokenizer, 4)
    with pytest.raises(ValueError, match="Unlikely needs the column `banned`"):
        trainer_of(model, tokenizer, rows, tmp_path, [Unlikely()], max_steps=1).train()
    rows = [row | {"banned": [7] * (1 + index)} for index, row in enumerate(rows)]
    trainer = trainer_of(
        model, tokenizer, rows, tmp_path, [Unlikely()], max_steps=5, learning_rate=1e-2
    )
    trainer.train()
    assert trainer.state.log_history[-2]["banned"] > trainer.state.log_history[0]["banned"] + 1


@pytest.mark.parametrize("name", ["bart", "t5", "pointer"])
@torch.no_grad()
def test_candidates_are_those_of_a_plain_diverse_search(name):
    model, preprocessor = MODELS[name]()
    model.generation_config.update(min_length=0, max_length=8, no_repeat_ngram_size=0)
    model.generation_config.update(forced_eos_token_id=None, suppress_tokens=None)
    sources = [row["input_ids"] for row in examples_of(preprocessor, 3)]
    for source, found in zip(sources, CandidateWriter(model, 4, "float32")(sources), strict=True):
        rows = [[model.config.decoder_start_token_id] for _ in range(4)]
        for _ in range(7):
            taken = []
            for row in (row for row in rows if 2 not in row[1:]):
                inputs = {"decoder_input_ids": torch.tensor([row])}
                scores = model(torch.tensor([source]), **inputs).logits[0, -1]
                for token in taken:
                    scores[token] -= 1
                row.append(int(scores.argmax()))
                taken.append(row[-1])
        assert found == [list(ids) for ids in dict.fromkeys(tuple(row[1:]) for row in rows)]


@given(
    st.lists(st.integers(4, 6), min_size=1, max_size=9),
    st.lists(st.integers(4, 6), min_size=1, max_size=12),
)
def test_copied_sentences_are_those_with_a_shared_span(labels, source):
    sentence_ids = [place // 4 for place in range(len(source))]
    expected = torch.zeros(len(labels) + 1, 3, dtype=torch.bool)
    for step in range(len(labels) - 2):
        for place in range(len(source) - 2):
            if labels[step : step + 3] == source[place : place + 3]:
                for offset in range(3):
                    expected[step + offset, sentence_ids[place + offset]] = True
    padded = ([*labels, -100], [*source, 4], [*sentence_ids, -1])
    assert_close(copied_sentences(*(torch.tensor([row]) for row in padded), 3)[0], expected)


def test_entropies_are_over_a_uniform_choice_among_a_rows_own_sentences():
    attention = torch.tensor([[[[0.5, 0.5, 0, 0], [1, 0, 0, 0]]], [[[0.5, 0.5, 0, 0]] * 2]])
    outputs = {
        "sentence_ids": torch.tensor([[0, 1, -1, -1], [0, 1, 2, 3]]),
        "graph_attentions": (attention,),
    }
    measures = graph_measures(outputs, torch.tensor([[5, -100], [5, 5]]))
    assert measures["graph_attention_entropy"] == pytest.approx((1 + 0.5 + 0.5) / 3)


@pytest.mark.parametrize(
    ("invented", "true"),
    [
        ("Click here for all the latest mill news.", "The sluice gates broke."),
        ("The council will spend 9 million pounds.", "The council will spend 2 million pounds."),
    ],
)
def test_an_invention_loses_even_if_the_reference_has_it(invented, true):
    sound = "The mill will reopen in May. Work starts next week."
    judge = Judge(TEXT, f"{sound}\nThe gates broke in a storm.\n{invented}")
    assert judge.quality(f"{sound} {true}") > judge.quality(f"{sound} {invented}")
    assert judge.quality(sound) > judge.quality("Ada Brook is the mayor.")


def test_a_reference_loses_its_links_but_not_its_own_words():
    sound = "The mill reopens in May .\nWork starts next week ."
    assert hh.cleaned_reference(TEXT, f"{sound}\nCLICK HERE for the latest mill news .") == sound
    reworded = "A coastal landmark is getting a new lease of life."
    assert hh.cleaned_reference(TEXT, reworded) == reworded


@pytest.mark.parametrize(
    "options",
    ["", "--lora", "--graph-layers 0", "--freeze-backbone --cache-encodings"],
)
def test_the_command_ranks(hiergnn, folders, data, tmp_path, options):
    command = ["train", "--model", folders["stock-bart"], "--train-file", data["train"]]
    command += [*options.split(), "--max-steps", 2, "--logging-steps", 1]
    command += ["--validation-file", data["test"], "--predict-with-generate"]
    hiergnn(*command, "--ranking-loss-weight", 10, "--output-dir", tmp_path)
    [first, *_] = json.loads((tmp_path / "trainer_state.json").read_text())["log_history"]
    assert 0 < first["ranking_loss"] < math.inf
    assert ("tree_entropy" in first) == ("layers 0" not in options)


def test_stopped_writing_resumes_to_the_same_weights(hiergnn, folders, tmp_path, monkeypatch):
    rows = write_rows(tmp_path / "rows.jsonl", stories(20))
    command = ["train", "--model", folders["bart"], "--train-file", rows, "--max-steps", 2]
    command += ["--ranking-loss-weight", 10, "--ranking-candidates", 4]
    _, said = hiergnn(*command, "--cache-dir", tmp_path / "a", "--output-dir", tmp_path / "whole")
    assert "Writing candidates" in said
    write, sizes = CandidateWriter.__call__, []

    def stops_once(self, sources):
        sizes.append(len(sources))
        if len(sizes) == 2:
            raise OSError("Stopped.")
        return write(self, sources)

    monkeypatch.setattr(CandidateWriter, "__call__", stops_once)
    command += ["--cache-dir", tmp_path / "b", "--output-dir", tmp_path / "resumed"]
    hiergnn(*command, status=1)
    hiergnn(*command)
    assert sizes == [16, 4, 4]
    ends = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "resumed"))
    assert_close(*ends, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("bart", "--ranking-loss-weight -1", "negative"),
        ("bart", "--ranking-loss-weight 1 --ranking-candidates 1", "at least 2"),
        ("attn-gcn", "--ranking-loss-weight 1", "attn-gcn takes no"),
        ("stock-bart", "--graph-layers 0 --alignment-loss-weight 1", "attends to a graph"),
        ("bart", "--min-summary-sentences 2", "only rows with under 2 sentences in the summary"),
    ],
)
def test_options_that_cannot_work_are_refused(
    hiergnn, folders, data, tmp_path, model, options, cause
):
    command = ["train", "--model", folders[model], "--train-file", data["train"], *options.split()]
    assert cause in hiergnn(*command, "--output-dir", tmp_path, status=1)[1]
