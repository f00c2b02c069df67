"""The language options of a multilingual model, such as mBART."""

from typing import Any

from transformers import PreTrainedModel


def set_language(
    model: PreTrainedModel, tokenizer: Any, language: str | None, first_token: str | None
) -> None:
    """Make a tokenizer mark texts and summaries with a language's code, and a model write in it.

    The tokenizer and the generation config are saved so, and the pipeline then needs no option.
    """
    if language is not None:
        if not hasattr(tokenizer, "src_lang"):
            raise ValueError("--lang is for a tokenizer with language codes, such as mBART's.")
        code = _id_of(tokenizer, language, "--lang")
        tokenizer.src_lang = tokenizer.tgt_lang = language
        # mBART-50 puts the code first. mBART puts it last, from where it starts the decoder.
        if tokenizer("")["input_ids"][0] == code:
            model.generation_config.forced_bos_token_id = code
        else:
            model.generation_config.decoder_start_token_id = code
            model.config.decoder_start_token_id = code
    if first_token is not None:
        forced = _id_of(tokenizer, first_token, "--forced-bos-token")
        model.generation_config.forced_bos_token_id = forced


def _id_of(tokenizer: Any, token: str, option: str) -> int:
    if token not in tokenizer.get_vocab():
        raise ValueError(f"{option}: the tokenizer has no {token!r}. A code looks like en_XX.")
    return tokenizer.convert_tokens_to_ids(token)
