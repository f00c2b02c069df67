"""Tiny models and tokenizers, built without a network."""

from functools import cache, partial

import torch
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    BartConfig,
    BartForConditionalGeneration,
    BartTokenizer,
    BertConfig,
    BertTokenizer,
    T5Tokenizer,
)

import hf_hiergnn as hh
from hf_hiergnn.models.hiergnn.backbones import BACKBONES
from support.stories import stories

POSITIONS = 128
BART_SHAPE = {
    "d_model": 32,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 48,
    "decoder_ffn_dim": 48,
    "max_position_embeddings": POSITIONS,
    "dropout": 0.0,
    "init_std": 0.3,  # Large enough that the source decides the summary.
}
BERT_SHAPE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 48,
    "max_position_embeddings": 64,
    "initializer_range": 0.3,
}
CORPUS = [row["article"] for row in stories(200)] + ['Dr. Lee said: "Go!" Why?\n\n- 1, 2 (3)'] * 20
DECODING = {"num_beams": 3, "min_length": 5, "max_length": 16, "no_repeat_ngram_size": 3}


@cache
def bart_tokenizer():
    special = {token: i for i, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])}
    return BartTokenizer(special, []).train_new_from_iterator(CORPUS, 600, show_progress=False)


@cache
def bert_tokenizer():
    empty = BertTokenizer(model_max_length=512)
    return empty.train_new_from_iterator(CORPUS, 330, show_progress=False)


def stock_bart(**fields):
    torch.manual_seed(0)
    config = BartConfig(vocab_size=len(bart_tokenizer()), **BART_SHAPE | fields)
    model = BartForConditionalGeneration(config)
    model.generation_config.update(**DECODING, forced_bos_token_id=0)
    model.generation_config._from_model_config = False
    return model.eval()


def stock(model_type, **fields):
    """A T5, Pegasus or mBART over BART's tokenizer, whose norms have gains of their own."""
    torch.manual_seed(0)
    t5 = {"d_model": 32, "d_kv": 12, "d_ff": 48, "num_layers": 2, "num_heads": 2}
    t5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 20}
    shape = t5 if model_type == "t5" else BART_SHAPE | {"scale_embedding": True}
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1}
    settings = shape | ids | {"vocab_size": len(bart_tokenizer())} | fields
    model = AutoModelForSeq2SeqLM.from_config(AutoConfig.for_model(model_type, **settings))
    for name, weight in model.named_parameters():
        if "norm" in name or "relative_attention_bias" in name:
            weight.data += torch.randn_like(weight) * (0.2 if "norm" in name else 1)
    if model_type == "t5":  # Tied to the embeddings, the head would only repeat its input.
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 2)
    model.generation_config.update(**DECODING)
    model.generation_config._from_model_config = False
    return model.eval(), bart_tokenizer()


def bart(**fields):
    """Its graph has random weights, so that it changes the output."""
    torch.manual_seed(0)
    settings = BART_SHAPE | {"graph_dropout": 0.0} | fields
    config = hh.HierGNNBartConfig(vocab_size=len(bart_tokenizer()), **settings)
    model = hh.HierGNNBartForConditionalGeneration(config)
    model.set_sentence_tokenizer(bart_tokenizer())
    model.generation_config.update(**DECODING)
    model.generation_config._from_model_config = False
    for name, weight in model.named_parameters():
        if not model.is_backbone_weight(name) and not weight.any():
            torch.nn.init.normal_(weight, std=0.01 if "steering" in name else 0.1)
    return model.eval(), bart_tokenizer()


def with_graph(model_type, **fields):
    """That stock model under a graph with random weights."""
    plain, tokenizer = stock(model_type, **{"dropout_rate": 0.0} if model_type == "t5" else {})
    settings = {"graph_dropout": 0.0, "graph_steering": True, "graph_readout": "mlp"} | fields
    model = BACKBONES[model_type].with_graph.from_pretrained(
        None,
        config=AutoConfig.for_model(
            f"hiergnn-{model_type}", **_without(plain.config.to_dict(), "model_type") | settings
        ),
        state_dict=plain.state_dict(),
        generation_config=plain.generation_config,
    )
    model.set_sentence_tokenizer(tokenizer)
    for name, weight in model.named_parameters():
        if not model.is_backbone_weight(name) and not weight.any():
            torch.nn.init.normal_(weight, std=0.01 if "steering" in name else 0.1)
    return model.eval(), tokenizer


def _without(values, name):
    return {key: value for key, value in values.items() if key != name}


@cache
def t5_tokenizer():
    """It has no line breaks."""
    return T5Tokenizer(extra_ids=0).train_new_from_iterator(CORPUS, 200, show_progress=False)


def pointer(**fields):
    torch.manual_seed(0)
    processor = hh.HierGNNPointerProcessor.from_texts(CORPUS, words=70, copy_slots=8)
    shape = {"embedding_dim": 12, "hidden_size": 8, "sentence_filters": 2, "graph_dropout": 0.0}
    config = hh.HierGNNPointerConfig(
        vocab_size=len(processor.tokenizer), copy_slots=8, **shape | fields
    )
    model = hh.HierGNNPointerForConditionalGeneration(config)
    model.set_sentence_tokenizer(processor.tokenizer)
    model.generation_config.update(**DECODING)
    return model.eval(), processor


def bert_config(**fields):
    still = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    return BertConfig(vocab_size=len(bert_tokenizer()), **BERT_SHAPE | still | fields)


def attn_gcn(**fields):
    torch.manual_seed(0)
    shape = {"gcn_dim": 8, "readout_dim": 16, "head_dropout": 0.0, "position_dropout": 0.0}
    config = hh.AttnGCNConfig(backbone_config=bert_config(), **shape | fields)
    return hh.AttnGCNForExtractiveSummarization(config).eval(), hh.AttnGCNProcessor(
        bert_tokenizer()
    )


def documents_gcn(**fields):
    layout = {"graph_layout": True, "word_rates": True, "word_openings": True}
    alone = {"sentence_context": False, "sentence_pooling": "mean", "interval_segments": False}
    forms = {"form_layer": 1, "fault_classifier": True}
    model, processor = attn_gcn(
        word_dim=8, graph_restatements=True, **layout | alone | forms | fields
    )
    if model.config.fault_classifier:
        model.head.faults.weight.normal_(std=0.02)
    return model, processor


FAMILIES = {
    "bart": lambda: bart(graph_steering=True, graph_readout="mlp"),
    "pointer": pointer,
    "attn-gcn": lambda: attn_gcn(word_dim=8, graph_pooling="sentence", graph_layer=1),
}
OTHER_BACKBONES = {name: partial(with_graph, name) for name in ("t5", "pegasus", "mbart")}
MODELS = FAMILIES | OTHER_BACKBONES


def save(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def batch_of(preprocessor, rows):
    texts, summaries = ([row[name] for row in rows] for name in ("article", "summary"))
    padding = {} if isinstance(preprocessor, hh.AttnGCNProcessor) else {"padding": True}
    batch = dict(preprocessor(texts, text_target=summaries, return_tensors="pt", **padding))
    if isinstance(preprocessor, BartTokenizer):
        batch["labels"][batch["labels"] == preprocessor.pad_token_id] = -100
    return batch
