"""A bare `generate` against transformers' own loop over the model's own cache."""

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import tiny
from support.stories import story
from torch.testing import assert_close
from transformers import (
    DataCollatorForSeq2Seq,
    GenerationConfig,
    GenerationMixin,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from hf_hiergnn.fast import kernels, precision

TEXTS = [
    *(story(seed, 8 + seed % 3)["article"] for seed in range(3)),
    "Go.",
    story(3, 30)["article"],
]
SETTINGS = {
    "bad_words_ids": st.just([[300], [301, 302]]),
    "do_sample": st.booleans(),
    "early_stopping": st.sampled_from([True, False, "never"]),
    "encoder_no_repeat_ngram_size": st.integers(1, 3),
    "eos_token_id": st.just([2, 310, 320]),
    "forced_bos_token_id": st.just(0),
    "forced_eos_token_id": st.none(),
    "length_penalty": st.sampled_from([-1.0, 0.0, 2.0]),
    "max_new_tokens": st.integers(1, 40),
    "min_length": st.integers(0, 16),
    "no_repeat_ngram_size": st.integers(0, 2),
    "num_beams": st.integers(1, 5),
    "num_return_sequences": st.integers(1, 3),
    "repetition_penalty": st.just(1.5),
    "synced_gpus": st.just(False),
    "use_cache": st.booleans(),
}
steered, own_code = tiny.FAMILIES["bart"], GenerationMixin.generate


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.fixed_dictionaries({}, optional=SETTINGS),
    st.lists(st.sampled_from(TEXTS), min_size=1, max_size=4),
    st.sampled_from([torch.long, torch.bool, torch.float32]),
)
def test_any_search_takes_the_fast_path_to_the_same_tokens(passes, options, texts, mask_type):
    model, tokenizer = steered()
    model.final_logits_bias[0, tokenizer.eos_token_id] = 4  # Summaries then end at different steps.
    ids, mask = tokenizer(texts, padding=True, return_tensors="pt").values()
    options = options | {"attention_mask": mask.to(mask_type)}
    beams = options.get("num_beams", model.generation_config.num_beams)
    if beams > 1 or not options.get("do_sample"):
        options["num_return_sequences"] = min(options.get("num_return_sequences", 1), beams)
    passes.clear()
    torch.manual_seed(0)
    expected = own_code(model, ids, **options)
    assert not passes
    torch.manual_seed(0)
    assert model.generate(ids, **options, labels=ids).tolist() == expected.tolist()
    assert bool(passes) == options.get("use_cache", True)


def test_a_head_with_a_bias_of_its_own(passes):
    model, tokenizer = steered()
    model.lm_head.bias = torch.nn.Parameter(3 * torch.randn(model.config.vocab_size))
    inputs = tokenizer(TEXTS[0], return_tensors="pt")
    assert_close(model.generate(**inputs), own_code(model, **inputs))
    assert passes


@pytest.mark.parametrize("case", ["left padding", "prompt", "details"])
def test_a_bare_generate_leaves_other_calls_to_the_model(case, passes, monkeypatch):
    model, tokenizer = steered()
    products, multiply = [], precision.multiply_in_place
    monkeypatch.setattr(
        precision, "multiply_in_place", lambda *args: products.append(1) or multiply(*args)
    )
    side = "left" if case == "left padding" else "right"
    inputs = dict(tokenizer(TEXTS, padding=True, padding_side=side, return_tensors="pt"))
    inputs |= {"decoder_input_ids": torch.tensor([[2, 0, 300]] * 5)} if case == "prompt" else {}
    output = model.generate(**inputs, return_dict_in_generate=case == "details")
    assert_close(getattr(output, "sequences", output), own_code(model, **inputs))
    assert not passes
    assert bool(products) == kernels.can_multiply_in_place(model.lm_head.weight)


def test_a_bare_generate_takes_its_inputs_and_config_by_place_or_by_name(passes):
    model, tokenizer = steered()
    ids, config = tokenizer(TEXTS[0], return_tensors="pt").input_ids, GenerationConfig(max_length=7)
    expected = own_code(model, ids, config).tolist()
    for args, named in [((ids, config), {}), ((), {"inputs": ids, "generation_config": config})]:
        passes.clear()
        assert model.generate(*args, **named).tolist() == expected
        assert passes


def test_the_stock_trainer_predicts_on_the_fast_path(tmp_path, passes):
    model, tokenizer = steered()
    arguments = Seq2SeqTrainingArguments(tmp_path, predict_with_generate=True, use_cpu=True)
    trainer = Seq2SeqTrainer(model, arguments, DataCollatorForSeq2Seq(tokenizer, model))
    found = trainer.predict([tokenizer(text, text_target="It ends.") for text in TEXTS]).predictions
    assert passes
    expected = own_code(model, **tokenizer(TEXTS, padding=True, return_tensors="pt"))
    assert found[:, : expected.shape[1]].tolist() == expected.tolist()
