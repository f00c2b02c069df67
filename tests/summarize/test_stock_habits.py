"""What T5, Pegasus and LED need, and models that the stock trainer has written defaults into."""

import string

import pytest
import torch
from support import tiny
from support.stories import TEXTS
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import GenerationConfig, LogitsProcessor, PreTrainedTokenizerFast

from hf_hiergnn import SummarizationPipeline

MORE = " Doctors in Leeds gave it to some patients. The regulator will decide in June."


def narrow_tokenizer():
    """Like T5's, it normalizes, and lacks "<", "~" and most accented letters."""
    pieces = ["<s>", "<pad>", "</s>", "<unk>", *"▁.,%()-é", *string.ascii_letters, *string.digits]
    backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=3))
    backend.normalizer = normalizers.NFKC()
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    backend.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 2)])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend, unk_token="<unk>", pad_token="<pad>", eos_token="</s>"
    )


class Writes(LogitsProcessor):
    def __init__(self, ids):
        self.ids = ids

    def __call__(self, input_ids, scores):
        forced = torch.full_like(scores, -torch.inf)
        forced[:, self.ids[input_ids.shape[1] - 1]] = 0
        return forced


def result_if_it_writes(written, text, model_type="t5", tokenizer=None):
    model, tokenizer = tiny.stock(model_type)[0], tokenizer or narrow_tokenizer()
    model.generation_config.update(num_beams=1, max_length=100)
    force = Writes(tokenizer(written).input_ids)
    return SummarizationPipeline(model, tokenizer)(text + MORE, logits_processor=[force])[0]


@pytest.mark.parametrize(
    ("sentence", "lost"),
    [
        ("It harmed <5% and cured ~30%.", "< ~"),
        ("It harmed few (< 5%).", "<"),
        ("It cured ≥ 5,000 of them.", "≥"),
        ("Łukasz met Wałęsa.", "Ł ł ę"),
        ("It held 10⁵ cells.", "⁵"),
        ("It cost ₹400.", "₹"),
    ],
)
def test_characters_that_the_tokenizer_lacks_are_put_back_and_named(sentence, lost):
    result = result_if_it_writes(sentence, sentence)
    assert result["summary_text"] == sentence
    assert f"characters: {lost}." in result["warning"]


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("It harmed <5% and cured 5%.", "It cured 5%."),
        ("It harmed <5% and cured >5%.", "It cured 5%."),
        ("It harmed <5% and cured 2.5% or 15%.", "It cured 2.5% or 15%."),
    ],
)
def test_a_figure_that_may_be_another_is_left_with_a_warning(text, written):
    result = result_if_it_writes(written, text)
    assert result["summary_text"] == written
    assert "<" in result["warning"]


def test_characters_whose_loss_changes_nothing_get_no_warning():
    assert "warning" not in result_if_it_writes("It shut.", "• The ﬁrst café shut… 🙂")


def test_pegasus_marks_become_spaces():
    tokenizer = narrow_tokenizer()
    tokenizer.add_tokens(["<n>"])
    result = result_if_it_writes("It shuts.<n>It leaks.", "The pool shuts.", "pegasus", tokenizer)
    assert result["summary_text"] == "It shuts. It leaks."


@pytest.mark.parametrize("explain", [False, True])
def test_an_led_gets_global_attention_on_its_first_token(explain):
    model, tokenizer = tiny.stock("led", attention_window=4, max_encoder_position_embeddings=128)
    summarize = SummarizationPipeline(model, tokenizer)
    results = summarize(TEXTS[:3], return_tensors=True, explain=explain, batch_size=3)
    local = []
    for text, result in zip(TEXTS, results, strict=False):
        inputs = tokenizer(text, return_tensors="pt")
        first = (torch.arange(inputs.input_ids.shape[1]) == 0).long()[None]
        [expected] = model.generate(**inputs, global_attention_mask=first).tolist()
        assert result["summary_token_ids"].tolist() == expected
        local.append(model.generate(**inputs)[0].tolist() != expected)
    assert any(local)


def test_defaults_that_the_stock_trainer_saved_give_way_to_the_tasks_settings():
    model, tokenizer = tiny.stock_bart(), tiny.bart_tokenizer()
    model.config.task_specific_params = {"summarization": {"max_length": 60, "num_beams": 4}}
    model.generation_config = GenerationConfig(max_length=20, min_length=7)
    assert SummarizationPipeline(model, tokenizer).generation_config.max_length == 20
    defaults = GenerationConfig._get_default_generation_params()
    model.generation_config.update(**defaults, defaults_only=True)
    config = SummarizationPipeline(model, tokenizer).generation_config
    assert (config.max_length, config.num_beams, config.min_length) == (60, 4, 7)
