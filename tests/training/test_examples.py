import runpy

import pytest
import torch
from accelerate.state import AcceleratorState
from support import tiny
from support.stories import TEXTS, stories
from torch.testing import assert_close
from transformers import pipeline

from hf_hiergnn import HierGNNBartForConditionalGeneration as HierGNNBart


@pytest.fixture(autouse=True)
def fresh_accelerate():
    yield
    AcceleratorState._reset_state(reset_partial_state=True)


@pytest.fixture
def script(folders, data):
    def run(folder, options):
        files = f"--train_file {data['train']} --validation_file {data['test']}"
        usual = f"--model {folders['stock-bart']} --use_cpu --learning_rate 0.01 --max_steps 4"
        main = runpy.run_path("examples/seq2seq_trainer.py")["main"]
        return main(f"{files} {usual} --output_dir {folder} {options}".split())

    return run


def loss_of(model):
    return model.eval()(**tiny.batch_of(tiny.bart_tokenizer(), stories(4))).loss


def test_the_stock_trainer_with_everything_on(script, tmp_path):
    trainer = script(
        tmp_path,
        "--label_smoothing_factor 0.1 --gradient_accumulation_steps 2 --gradient_checkpointing "
        "--bf16 --predict_with_generate --eval_strategy steps --eval_steps 2 --save_steps 2 "
        "--load_best_model_at_end --per_device_train_batch_size 4",
    )
    assert any("eval_rougeLsum" in entry for entry in trainer.state.log_history)
    assert loss_of(HierGNNBart.from_pretrained(tmp_path)) < loss_of(tiny.stock_bart())


def test_the_stock_trainer_resumes(script, tmp_path):
    whole = script(tmp_path / "a", "--save_steps 2").model
    resumed = script(tmp_path / "b", f"--resume_from_checkpoint {tmp_path}/a/checkpoint-2").model
    assert_close(resumed.state_dict(), whole.state_dict())


def test_lora_trains_and_saves_the_graph(script, folders, tmp_path):
    from peft import PeftModel

    trained = script(tmp_path / "adapter", "--lora").model
    loaded = PeftModel.from_pretrained(
        HierGNNBart.from_pretrained(folders["stock-bart"]), tmp_path / "adapter"
    )
    assert_close(loss_of(loaded), loss_of(trained))
    summarize = pipeline("summarization", loaded, tokenizer=tiny.bart_tokenizer())
    before = summarize(TEXTS[4])
    merged = loaded.merge_and_unload()
    assert merged.get_decoder().layers[0].graph.attention.out_proj.weight.any()
    folder = tiny.save(tmp_path / "merged", merged, tiny.bart_tokenizer())
    assert pipeline("summarization", str(folder))(TEXTS[4]) == before


def test_the_accelerate_loop(folders, data, tmp_path):
    torch.manual_seed(0)
    main = runpy.run_path("examples/accelerate_loop.py")["main"]
    main([folders["stock-bart"], str(data["train"]), str(tmp_path), "--learning-rate", "0.01"])
    assert loss_of(HierGNNBart.from_pretrained(tmp_path)) < loss_of(tiny.stock_bart())
