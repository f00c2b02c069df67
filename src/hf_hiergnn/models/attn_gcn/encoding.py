"""Sentence vectors and attention graphs, read off the backbone window by window."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput

from hf_hiergnn.models.attn_gcn.configuration import AttnGCNConfig
from hf_hiergnn.models.attn_gcn.forms import forms_of
from hf_hiergnn.models.attn_gcn.groups import (
    in_later_head,
    kept_first,
    most_similar,
    opens_run,
    positions_in,
    start_of_run,
    sum_of_kind,
    undirected_edges,
)
from hf_hiergnn.models.pooling import (
    mean_by_sentence,
    sentence_count,
    size_from,
)
from hf_hiergnn.models.windows import batch_slices, slices_by_length

_DOUBLINGS = 14  # enough for 2**14 windows in a document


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
        The sentences' vectors, [batch, sentences, vector_width]; the edges, [batch, edges, 3], as
        `HeadGraphs` takes them; and, if asked for, each layer's token states.
    """
    count, batch = sentence_count(sentence_ids), input_ids.shape[0]
    input_ids, sentence_ids, positions = _cut_to_window(input_ids, sentence_ids, config.window)
    if not (torch.compiler.is_exporting() or (sentence_ids >= 0).any(1).all()):
        raise ValueError("A document in the batch has no sentences.")
    if config.sentence_context:
        opens = _opens_window(sentence_ids, config.window)
    else:
        opens = opens_run(sentence_ids) & (sentence_ids >= 0)
    windows = (opens.long().cumsum(1) - 1).where(sentence_ids >= 0, -1)
    alternates = config.interval_segments and getattr(backbone.config, "type_vocab_size", 0) > 1
    vectors, slots, edges, hidden_states = [], [], [], list[Tensor]()
    for rows, places, mask in _window_batches(opens, windows, not config.sentence_context):
        ids = input_ids[rows, places].masked_fill(~mask, backbone.config.pad_token_id or 0)
        first = sentence_ids[rows, places[:, :1]]
        local = (sentence_ids[rows, places] - first).masked_fill(~mask, -1)
        output = backbone(
            ids,
            attention_mask=mask.long(),
            output_hidden_states=True,
            output_attentions=config.sentence_context and not recomputes_attention(config),
            **({"token_type_ids": local.clamp(min=0) % 2} if alternates else {}),
        )
        pooled = local.where(opens_run(local), -1) if config.sentence_pooling == "cls" else local
        own, real = mean_by_sentence(output.last_hidden_state, pooled)
        if config.form_layer:
            own = torch.cat([own, forms_of(output.hidden_states[config.form_layer], local)], -1)
        vectors.append(own.flatten(0, 1))
        slots.append(
            (rows * count + first + positions_in(real)).where(real, batch * count).flatten()
        )
        if config.sentence_context:
            window, head, source, target = _attention_edges(backbone, config, output, local, real)
            shift = first[window, 0]
            edges.append(torch.stack([rows[window, 0], head, source + shift, target + shift], 1))
        if output_hidden_states:
            hidden_states = hidden_states or [
                each.new_zeros(*input_ids.shape, each.shape[-1]) for each in output.hidden_states
            ]
            at = rows.expand_as(places)[mask], positions[rows, places][mask]
            for whole, layer in zip(hidden_states, output.hidden_states, strict=True):
                whole[at] = layer[mask]

    # Padding goes to a spare slot, which is dropped.
    joined = vectors[0].new_zeros(batch * count + 1, vectors[0].shape[1])
    joined = joined.index_add(0, torch.cat(slots), torch.cat(vectors))
    joined = joined[: batch * count].view(batch, count, joined.shape[1])
    if not config.sentence_context:
        return joined, sentence_ids.new_zeros(batch, 0, 3), tuple(hidden_states) or None
    found, documents = torch.cat(edges), torch.arange(batch, device=joined.device)
    by_row = found[:, 1:].where((found[:, 0] == documents[:, None])[..., None], -1)
    meanings = joined[..., : backbone.config.hidden_size].detach()
    by_row = torch.cat([by_row, _neighbour_edges(config, meanings, sentence_ids, windows)], 1)
    if not torch.compiler.is_exporting():
        by_row = pad_sequence([row[row[:, 0] >= 0] for row in by_row], True, -1)
    return joined, by_row, tuple(hidden_states) or None


def _cut_to_window(
    input_ids: Tensor, sentence_ids: Tensor, size: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Cut any sentence that is longer than a window. Also return where the tokens were."""
    depth = positions_in(sentence_ids) - start_of_run(sentence_ids)
    kept = (depth < size) & (sentence_ids >= 0)
    order = kept_first(kept)
    return input_ids.gather(1, order), sentence_ids.where(kept, -1).gather(1, order), order


def _opens_window(sentence_ids: Tensor, size: int) -> Tensor:
    """Mark the first token of each window, which holds as many whole sentences as fit in `size`.

    A window that opens at any token tells where the next one opens. Following those jumps by
    doubling takes a fixed number of steps, which a loop over windows would not.
    """
    padded = nn.functional.pad(sentence_ids, (0, 1), value=-1)
    places = positions_in(padded)
    jump = start_of_run(padded).gather(1, (places + size).minimum(places[:, -1:]))
    reached = (places == 0).long()
    for _ in range(_DOUBLINGS):
        reached, jump = reached.scatter_add(1, jump, reached).clamp(max=1), jump.gather(1, jump)
    return ((reached > 0) & (padded >= 0))[:, :-1]


def _window_batches(
    opens: Tensor, windows: Tensor, by_length: bool
) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Yield batches of windows: their rows, [windows, 1], their tokens' places, and their mask."""
    rows, starts = opens.nonzero().unbind(1)
    lengths = sum_of_kind((windows >= 0).long(), windows.clamp(min=0))[rows, starts]
    batches: Iterable[slice] = [slice(None)]
    if torch.compiler.is_exporting():
        torch._check(rows.shape[0] >= 1)
    elif by_length:
        lengths, order = lengths.sort(descending=True, stable=True)
        rows, starts = rows[order], starts[order]
        batches = slices_by_length(lengths.tolist(), opens.device)
    else:
        batches = batch_slices(len(rows), opens.device)
    for some in batches:
        steps = torch.arange(size_from(lengths[some].amax(0), least=2), device=opens.device)
        mask = steps < lengths[some, None]
        yield rows[some, None], starts[some, None] + steps * mask, mask


def _attention(
    backbone: PreTrainedModel, config: AttnGCNConfig, output: BaseModelOutput, used: Tensor
) -> Iterator[Tensor]:
    """Yield each head's attention, [windows, tokens, tokens], as if it saw only the `used` keys."""
    if not recomputes_attention(config):
        if not output.attentions:
            raise ValueError(f"AttnGCN needs attentions, and {type(backbone).__name__} gives none.")
        for head in output.attentions[config.graph_layer].unbind(1):
            yield nn.functional.normalize(head.float() * used[:, None], p=1, dim=-1)
        return
    # SDPA returns no weights, so this one layer's are worked out again.
    if backbone.config.model_type == "distilbert":
        attention = backbone.transformer.layer[config.graph_layer].attention
        projections = attention.q_lin, attention.k_lin
    else:
        attention = backbone.encoder.layer[config.graph_layer].attention.self
        projections = attention.query, attention.key
    states, heads = output.hidden_states[config.graph_layer], backbone.config.num_attention_heads
    queries, keys = (project(states).chunk(heads, -1) for project in projections)
    bias = torch.where(used, 0.0, -1e9)[:, None]
    # One head at a time stays in the CPU's cache.
    for own_queries, own_keys in zip(queries, keys, strict=True):
        scores = own_queries * own_queries.shape[-1] ** -0.5 @ own_keys.mT
        yield (scores.float() + bias).softmax(-1)


@torch.no_grad()
def _attention_edges(
    backbone: PreTrainedModel,
    config: AttnGCNConfig,
    output: BaseModelOutput,
    sentence_ids: Tensor,
    real: Tensor,
) -> tuple[Tensor, ...]:
    """Link sentences with enough attention between them. Return window, head, from and to."""
    opens = opens_run(sentence_ids)
    closes = torch.cat([opens[:, 1:], opens[:, :1]], 1)
    # [CLS] and [SEP] soak up attention, so a sum over whole sentences leaves them out.
    used = (sentence_ids >= 0) & (opens if config.graph_pooling == "cls" else ~(opens | closes))
    numbers = torch.arange(real.shape[1], device=real.device)
    members = ((sentence_ids[..., None] == numbers) & used[..., None]).float()
    heads = _attention(backbone, config, output, used)
    mass = torch.stack([members.mT @ head @ members for head in heads], 1)
    count = real.sum(1)[:, None, None, None]
    linked = mass * count > config.graph_threshold * mass.sum(-1, keepdim=True)
    return ((linked | linked.mT) & (numbers[:, None] != numbers)).nonzero().unbind(1)


def _neighbour_edges(
    config: AttnGCNConfig, vectors: Tensor, sentence_ids: Tensor, windows: Tensor
) -> Tensor:
    """Link similar sentences of different windows, in every head, since attention cannot."""
    if not config.graph_neighbours:
        return sentence_ids.new_zeros(vectors.shape[0], 0, 3)
    own, real = mean_by_sentence(windows[..., None].float(), sentence_ids, vectors.shape[1])
    mean = vectors.float().sum(1, keepdim=True) / real.sum(1)[:, None, None]
    unit = nn.functional.normalize(vectors.float() - mean, dim=-1)
    similarity, nearest = most_similar(unit, config.graph_neighbours, real, own[..., 0].round())
    edges = undirected_edges(nearest, real[..., None] & (similarity > -2))
    heads = range(config.backbone_config.num_attention_heads)
    return torch.cat([in_later_head(edges, head) for head in heads], 1)
