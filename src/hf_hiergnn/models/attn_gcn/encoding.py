"""Sentence vectors and attention graphs, read off the backbone window by window."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.pooling import mean_by_sentence
from hf_hiergnn.models.windows import padded, plan_windows, window_batches

_SENTENCES_COMPARED_AT_ONCE = 512


class _Part(NamedTuple):
    """One window's sentences."""

    vectors: Tensor
    edges: Tensor


def recomputes_attention(config: AttnGCNConfig) -> bool:
    """Tell whether we work out the backbone's attention ourselves, so that it can run on SDPA."""
    return config.backbone_config.model_type in ("bert", "roberta", "xlm-roberta", "distilbert")


def encode_sentences(
    backbone: PreTrainedModel,
    config: AttnGCNConfig,
    input_ids: Tensor,
    sentence_ids: Tensor,
    output_hidden_states: bool = False,
) -> tuple[Tensor, Tensor, tuple[Tensor, ...] | None]:
    """Run the backbone, and read the sentences and their graphs off it.

    Returns:
        The sentences' vectors, [batch, sentences, width]; the edges, [batch, edges, 3], as
        `HeadGraphs` takes them; and, if asked for, each layer's token states.
    """
    input_ids, sentence_ids, positions = _cut_to_window(input_ids, sentence_ids, config.window)
    hidden_states: list[Tensor] = []
    alternates = config.interval_segments and getattr(backbone.config, "type_vocab_size", 0) > 1
    documents: list[list[_Part]] = [[] for _ in input_ids]
    for batch in window_batches(plan_windows(sentence_ids, config.window), input_ids.device):
        ids, mask = padded([each.of(input_ids) for each in batch], backbone.config.pad_token_id)
        numbers, _ = padded([each.of(sentence_ids) for each in batch], 0)
        local = (numbers - numbers[:, :1]).masked_fill(mask == 0, -1)
        segments = {"token_type_ids": local % 2 * mask} if alternates else {}
        output = backbone(
            ids,
            attention_mask=mask,
            output_hidden_states=True,
            output_attentions=not recomputes_attention(config),
            **segments,
        )
        if output_hidden_states and not hidden_states:
            hidden_states = [
                each.new_zeros(*input_ids.shape, each.shape[-1]) for each in output.hidden_states
            ]
        for row, (document, start, end) in enumerate(batch):
            sentences = local[row, : end - start]
            states = output.last_hidden_state[row, : end - start]
            for whole, layer in zip(hidden_states, output.hidden_states, strict=False):
                whole[document, positions[document, start:end]] = layer[row, : end - start]
            attention = partial(_attention, backbone, config, output, row)
            edges = _attention_edges(attention, config, sentences)
            edges[:, 1:] += numbers[row, 0]
            documents[document].append(_Part(_pooled(config, states, sentences), edges))
    if not all(documents):
        raise ValueError("A document in the batch has no sentences.")
    vectors = [torch.cat([part.vectors for part in parts]) for parts in documents]
    all_edges = [
        torch.cat([*(part.edges for part in parts), _neighbour_edges(config, parts)])
        for parts in documents
    ]
    edges = pad_sequence(all_edges, True, padding_value=-1)
    return pad_sequence(vectors, True), edges, tuple(hidden_states) or None


def _opens_sentence(sentence_ids: Tensor) -> Tensor:
    return sentence_ids != nn.functional.pad(sentence_ids, (1, -1), value=-1)


def _cut_to_window(
    input_ids: Tensor, sentence_ids: Tensor, size: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Cut any sentence that is longer than a window. Also return where the tokens were."""
    places = torch.arange(input_ids.shape[1], device=input_ids.device)
    depth = places - (places * _opens_sentence(sentence_ids)).cummax(1).values
    dropped = (depth >= size) | (sentence_ids < 0)
    order = dropped.to(torch.uint8).argsort(dim=1, stable=True)
    return input_ids.gather(1, order), sentence_ids.masked_fill(dropped, -1).gather(1, order), order


def _pooled(config: AttnGCNConfig, states: Tensor, sentences: Tensor) -> Tensor:
    if config.sentence_pooling == "cls":
        return states[_opens_sentence(sentences)]
    return mean_by_sentence(states[None], sentences[None])[0][0]


def _queries_and_keys(
    backbone: PreTrainedModel, config: AttnGCNConfig, states: Tensor
) -> list[Tensor]:
    """Recompute one layer's queries and keys, since SDPA returns no attention weights."""
    if backbone.config.model_type == "distilbert":
        attention = backbone.transformer.layer[config.graph_layer].attention
        projections = attention.q_lin, attention.k_lin
    else:
        attention = backbone.encoder.layer[config.graph_layer].attention.self
        projections = attention.query, attention.key
    heads = backbone.config.num_attention_heads
    return [project(states).unflatten(1, (heads, -1)).transpose(0, 1) for project in projections]


def _attention(
    backbone: PreTrainedModel,
    config: AttnGCNConfig,
    output: BaseModelOutput,
    row: int,
    used: Tensor,
) -> Iterator[Tensor]:
    """Yield each head's attention among the tokens at `used`, as if there were no others."""
    if recomputes_attention(config):
        states = output.hidden_states[config.graph_layer][row, used]
        queries, keys = _queries_and_keys(backbone, config, states)
        # One head at a time stays in the CPU's cache.
        for head_queries, head_keys in zip(queries * queries.shape[-1] ** -0.5, keys, strict=True):
            yield (head_queries @ head_keys.T).float().softmax(-1)
    elif not output.attentions:
        raise ValueError(f"AttnGCN needs attentions, and {type(backbone).__name__} returns none.")
    else:
        for head in output.attentions[config.graph_layer][row]:
            yield nn.functional.normalize(head[used][:, used].float(), p=1, dim=-1)


@torch.no_grad()
def _attention_edges(
    attention: Callable[[Tensor], Iterator[Tensor]], config: AttnGCNConfig, sentences: Tensor
) -> Tensor:
    """List each head's undirected edges, between sentences with enough attention."""
    opens = _opens_sentence(sentences)
    count = int(sentences[-1]) + 1
    # [CLS] and [SEP] soak up attention, so a sum over whole sentences leaves them out.
    used = opens if config.graph_pooling == "cls" else ~(opens | opens.roll(-1))
    members = nn.functional.one_hot(sentences[used], count).float()
    mass = torch.stack([members.T @ head @ members for head in attention(used.nonzero()[:, 0])])
    linked = mass * count > config.graph_threshold * mass.sum(-1, keepdim=True)
    others = ~torch.eye(count, dtype=torch.bool, device=mass.device)
    return ((linked | linked.mT) & others).nonzero()


@torch.no_grad()
def _neighbour_edges(config: AttnGCNConfig, parts: list[_Part]) -> Tensor:
    """Link similar sentences of different windows, in every head, since attention cannot."""
    if len(parts) == 1 or not config.graph_neighbours:
        return parts[0].edges[:0]
    vectors = torch.cat([part.vectors for part in parts]).float()
    device, count = vectors.device, len(vectors)
    vectors = nn.functional.normalize(vectors - vectors.mean(0))
    sizes = torch.tensor([len(part.vectors) for part in parts], device=device)
    windows = torch.repeat_interleave(sizes)
    found = []
    for some in torch.arange(count, device=device).split(_SENTENCES_COMPARED_AT_ONCE):
        similarity = (vectors[some] @ vectors.T).masked_fill(windows[some, None] == windows, -2)
        nearest = similarity.topk(min(config.graph_neighbours, count)).indices
        found.append(torch.stack([some[:, None].expand_as(nearest), nearest], -1).flatten(0, 1))
    pairs = torch.cat(found)
    pairs = pairs[windows[pairs[:, 0]] != windows[pairs[:, 1]]]
    codes = torch.cat(
        [pairs[:, 0] * count + pairs[:, 1], pairs[:, 1] * count + pairs[:, 0]]
    ).unique()
    heads = torch.arange(config.backbone_config.num_attention_heads, device=device)
    heads, codes = torch.cartesian_prod(heads, codes).T
    return torch.stack([heads, codes // count, codes % count], 1)
