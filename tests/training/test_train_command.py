import json
import shutil

import pytest
import torch
from safetensors.torch import load_file
from support import tiny
from support.stories import report, stories, story, write_rows
from torch.testing import assert_close
from transformers import T5Config, T5ForConditionalGeneration, pipeline

from hf_hiergnn import AttnGCNForExtractiveSummarization as AttnGCN
from hf_hiergnn import HierGNNBartForConditionalGeneration as HierGNNBart
from hf_hiergnn.document.sentences import split_sentences
from hf_hiergnn.training.hiergnn import HierGNNFamily


def weights(folder):
    return load_file(f"{folder}/model.safetensors")


def history(folder):
    return json.loads((folder / "trainer_state.json").read_text())["log_history"]


@pytest.fixture
def train(hiergnn, folders, data, tmp_path):
    def run(model, name, *options, status=0):
        start = ("--model", folders[model]) if model else ()
        usual = ("--train-file", data["train"], "--max-steps", 2, "--logging-steps", 1)
        run.err = hiergnn(
            "train", *start, *usual, "--output-dir", tmp_path / name, *options, status=status
        )[1]
        return tmp_path / name

    return run


@pytest.mark.parametrize("lost", [[6], [6, 5]], ids=["mid-epoch", "at an epoch's end"])
def test_a_run_killed_while_saving_reaches_the_same_weights(train, family, tmp_path, caplog, lost):
    dropout = "--head-dropout" if family == "attn-gcn" else "--graph-dropout"
    options = (
        "--max-steps",
        6,
        "--save-steps",
        1,
        "--per-device-train-batch-size",
        4,
        dropout,
        0.3,
    )
    options += ("--save-total-limit", 3)
    whole = train(family, "whole", *options)
    broken = shutil.copytree(whole, tmp_path / "broken")
    (broken / "model.safetensors").unlink()
    for step in lost:
        (broken / f"checkpoint-{step}/trainer_state.json").write_text('{"glo')
        (broken / f"checkpoint-{step}/optimizer.pt").unlink()
    train(family, "broken", *options)
    assert f"checkpoint-{min(lost) - 1}" in caplog.text
    assert_close(weights(broken), weights(whole), atol=0, rtol=0)


def test_it_keeps_two_checkpoints_and_refuses_another_run(train):
    folder = train("stock-bart", "a", "--max_steps", 3, "--save_steps", 1, "--graph_layers", 1)
    assert sorted(each.name for each in folder.glob("check*")) == ["checkpoint-2", "checkpoint-3"]
    assert HierGNNBart.from_pretrained(folder).config.graph_layers == 1
    train("stock-bart", "a", "--graph-layers", 1, "--seed", 7, status=1)
    assert "another seed" in train.err


@pytest.mark.parametrize(("sign", "share"), [(1, 0), (-1, 1)])
def test_the_log_shows_a_scorer_that_has_died(train, folders, tmp_path, sign, share):
    model, tokenizer = tiny.bart()
    for scorer in model.get_encoder().graph.scorers:
        scorer.bilinear.data.fill_(sign)
        scorer.root_bias.data.fill_(-sign * 100)
    start = tiny.save(tmp_path / "start", model, tokenizer)
    log = history(train(None, "a", "--model", start))[0]
    assert (log["edge_sparsity"], log["root_sparsity"]) == (share, 1 - share)


def test_accumulation_gives_the_update_of_one_large_batch(train, family):
    common = ("--optim", "sgd", "--learning-rate", 0.1, "--global-batch-size", 8)
    common += ("--root-loss-weight", 0.5) * (family == "bart")
    small, large = (
        train(family, f"by-{size}", *common, "--per-device-train-batch-size", size)
        for size in (2, 8)
    )
    assert_close(weights(small), weights(large))
    assert history(small)[0]["loss"] == pytest.approx(history(large)[0]["loss"], rel=1e-4)


@pytest.mark.parametrize("name", ["bart", "attn-gcn"])
def test_a_frozen_backbone_stays_and_cached_encodings_change_nothing(train, folders, name):
    options = ("--freeze-backbone", "--optim", "sgd", "--graph-learning-rate", 0.1)
    cached, fresh = (
        weights(train(name, caches, *options, "--cache-encodings", caches))
        for caches in ("true", "false")
    )
    assert_close(cached, fresh, atol=1e-4, rtol=0)
    start = weights(folders[name])
    changed = [key for key in start if not torch.equal(start[key], cached[key])]
    assert changed
    assert not any(map((HierGNNBart if name == "bart" else AttnGCN).is_backbone_weight, changed))


def test_the_cache_serves_another_head_but_not_another_graph(train, monkeypatch):
    train("stock-bert", "first")
    calls, encode = [], AttnGCN.encode
    monkeypatch.setattr(AttnGCN, "encode", lambda *args: calls.append(1) or encode(*args))
    train("stock-bert", "head", "--gcn-dim", 4, "--graph-edges", "false")
    assert not calls
    train("stock-bert", "graph", "--graph-threshold", 1.5)
    assert len(calls) == 16


def test_root_steps_teach_the_roots_and_leave_the_decoder(train):
    options = ("--freeze-backbone", "--cache-encodings", "--graph-learning-rate", 0.003)
    options += ("--root-loss-weight", 1, "--root-steps", 30, "--max-steps", 30)
    folder = train("stock-bart", "a", *options)
    [result] = pipeline("summarization", str(folder))(story(2)["article"], explain=True)
    first, *others = (each["score"] for each in result["sentences"])
    assert first > 1.5 * max(others)
    assert not weights(folder)["model.decoder.layers.0.graph.attention.out_proj.weight"].any()


def test_coverage_has_its_own_phase(train):
    options = ("--max-steps", 4, "--coverage-steps", 2, "--save-steps", 2)
    folder = train("pointer", "a", *options)
    assert not weights(folder / "checkpoint-2")["decoder.coverage"].any()
    assert weights(folder)["decoder.coverage"].any()


def test_a_new_pointer_generator_copies_names_that_it_has_never_seen(train, tmp_path):
    rows = write_rows(tmp_path / "many.jsonl", stories(400))
    shape = "--vocab-size 80 --copy-slots 8 --embedding-dim 16 --hidden-size 16 --graph-layers 1"
    options = f"{shape} --sentence-filters 2 --max-steps 200 --min-length 2 --architecture pointer"
    folder = train(None, "a", "--train-file", rows, *options.split())
    unseen = stories(10, first=5000)
    results = pipeline("summarization", str(folder))([row["article"] for row in unseen])
    assert [each["summary_text"].split()[0] for each in results] == [
        row["summary"].split()[0] for row in unseen
    ]


def test_users_own_sentence_labels(train, tmp_path):
    rows = [{"text": row["article"], "keep": [0, 0, 1]} for row in map(story, range(32), [3] * 32)]
    path = write_rows(tmp_path / "own.jsonl", rows)
    options = ("--train-file", path, "--label-column", "keep")
    folder = train("attn-gcn", "a", *options, "--max-steps", 40, "--graph-learning-rate", 0.02)
    [result] = pipeline("summarization", str(folder))(story(99, 3)["article"], explain=True)
    assert [round(each["score"]) for each in result["sentences"]] == [0, 0, 1]
    write_rows(path, [rows[0] | {"keep": [1]}])
    train("attn-gcn", "b", *options, status=1)
    assert "3 sentences and 1 labels" in train.err


def test_a_csv_with_gaps_trains_and_the_gaps_are_counted(train, tmp_path, caplog):
    lines = [f"{row['article']};{row['summary']}" for row in stories(4)]
    (tmp_path / "a.csv").write_text("\n".join(["Document;Highlights", *lines, "No summary.;"]))
    train("bart", "a", "--train-file", tmp_path / "a.csv")
    assert "skipped 1 of 5 rows" in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ('{"article": "A."}', [], "--summary-column"),
        ("", [], "no rows"),
        ("", ["--graph-layrs", 1], "graph_layrs"),
        ("", ["--graph-reasoning", "both"], "graph_reasoning"),
        ("", ["--coverage-steps", 5], "pointer"),
    ],
)
def test_mistakes_are_refused_before_the_model_loads(
    train, tmp_path, monkeypatch, content, options, cause
):
    monkeypatch.setattr(HierGNNBart, "from_pretrained", lambda *_, **__: pytest.fail("loaded"))
    (tmp_path / "a.jsonl").write_text(content)
    train("bart", "a", "--train-file", tmp_path / "a.jsonl", *options, status=1)
    assert cause in train.err


def test_the_edge_loss_teaches_the_tree(train, tmp_path):
    rows = []
    for row in stories(24):
        sentences = split_sentences(row["article"])
        rows.append(
            {
                "text": row["article"],
                "sentences": sentences,
                "parents": [None, *range(len(sentences) - 1)],
            }
        )
    options = ("--train-file", write_rows(tmp_path / "trees.jsonl", rows), "--edge-loss-weight", 1)
    options += ("--graph-layout", "--graph-sparse", "false", "--graph-learning-rate", 0.005)
    folder = train("stock-bart", "a", *options, "--max-steps", 40)
    [result] = pipeline("summarization", str(folder))(story(99, 6)["article"], explain=True)
    assert [each["parent"] for each in result["sentences"]] == [None, 0, 1, 2, 3, 4]
    write_rows(tmp_path / "trees.jsonl", [rows[0] | {"parents": [None, 7, 0]}])
    train("stock-bart", "b", *options, status=1)
    assert "each one's parent" in train.err


def test_full_stops_can_be_attached_to_the_references(train, tmp_path, monkeypatch):
    seen, collate = [], HierGNNFamily.collate
    monkeypatch.setattr(
        HierGNNFamily, "collate", lambda self, rows: seen.extend(rows) or collate(self, rows)
    )
    rows = write_rows(tmp_path / "long.jsonl", [{"text": report(), "summary": "A year ."}])
    train("bart", "a", "--train-file", rows, "--attach-full-stops")
    assert seen[0]["labels"] == tiny.bart_tokenizer()("A year.").input_ids


def test_a_command_line_of_run_summarization_trains_a_stock_t5(hiergnn, data, tmp_path, caplog):
    ids = {"vocab_size": 600, "pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    config = T5Config(d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, **ids)
    start = tiny.save(tmp_path / "t5", T5ForConditionalGeneration(config), tiny.bart_tokenizer())
    command = ["train", "--model_name_or_path", start, "--do_train", "--do_eval", "--do_predict"]
    command += [
        "--train_file",
        data["train"],
        "--validation_file",
        data["test"],
        "--test_file",
        data["test"],
    ]
    command += ["--source_prefix", "the map: ", "--output_dir", tmp_path / "out", "--max_steps", 1]
    command += "--overwrite_output_dir --predict_with_generate --val_max_target_length 6".split()
    for seed in (1, 2):
        hiergnn(*command, "--seed", seed)
    assert "no sentence graph" in caplog.text
    assert "Resuming" not in caplog.text
    assert len((tmp_path / "out/generated_predictions.txt").read_text().split("\n")) == 6
    assert "predict_rouge1" in json.loads((tmp_path / "out/predict_results.json").read_text())
    assert (
        pipeline("summarization", str(tmp_path / "out")).preprocess("A map.").parts[0].excerpt.text
        == "the map: A map."
    )
