"""The decoder's caches of keys and values, for self-attention and for cross-attention."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress, count, islice

import torch
from jaxtyping import Float
from torch import Tensor

from hf_hiergnn.fast.kernels import Linears
from hf_hiergnn.models.hiergnn.attention import padding_bias

_STEPS_OF_ROOM = 16
_SLOTS_OF_ROOM = 64
Prefix = tuple[int, ...]


def by_head(states: Tensor, heads: int) -> Tensor:
    """Split [..., length, width] into [..., heads, length, head width]."""
    return states.unflatten(-1, (heads, -1)).transpose(-3, -2)


def wants_few_shapes(device: torch.device) -> bool:
    """Tell whether keys are padded to a few lengths. cuDNN builds a plan for each new shape."""
    return device.type != "cpu"


@dataclass
class KeyValues:
    """Keys and values that stay fixed while a few queries read them at every step."""

    keys: Float[Tensor, "documents heads length head_width"]
    values: Float[Tensor, "documents heads length head_width"]
    bias: Tensor  # broadcasts to [documents, heads, beams, length]

    @classmethod
    def of(cls, project: Linears, heads: int, source: Tensor, bias: Tensor) -> "KeyValues":
        if wants_few_shapes(source.device):
            spare = -source.shape[1] % _SLOTS_OF_ROOM
            source = torch.nn.functional.pad(source, (0, 0, 0, spare))
            bias = torch.nn.functional.pad(bias, (0, spare), value=-torch.inf)
        keys, values = (by_head(each, heads).contiguous() for each in project(source))
        return cls(keys, values, bias)

    def attend(self, queries: Tensor, scale: float) -> Tensor:
        """Attend from queries of [documents * beams, width], and return the same shape."""
        documents, heads, _, width = self.keys.shape
        folded = queries.view(documents, -1, heads, width).transpose(1, 2)
        context = torch.nn.functional.scaled_dot_product_attention(
            folded, self.keys, self.values, self.bias, scale=scale
        )
        return context.transpose(1, 2).reshape(queries.shape)

    def keep(self, documents: Tensor) -> None:
        self.keys, self.values = self.keys[documents], self.values[documents]
        self.bias = self.bias[documents]


class CrossAttentionCache:
    """The same attention on a CPU, a document at a time, so that it reads no padding.

    Two plain products over keys and values laid out for them run as fast as SDPA, or faster.
    """

    def __init__(
        self,
        project: Linears,
        heads: int,
        source: Tensor,
        bias: Tensor,
        lengths: list[int],
        dtype: torch.dtype,
    ) -> None:
        self.heads, self.dtype = heads, dtype
        self.documents = []
        for states, scores, length in zip(source, bias, lengths, strict=True):
            keys, values = (by_head(each.to(dtype), heads) for each in project(states[:length]))
            laid_out = keys.mT.contiguous(), values.contiguous()
            self.documents.append((*laid_out, scores[..., :length]))

    def attend(self, queries: Tensor, scale: float) -> Tensor:
        width = queries.shape[1] // self.heads
        scaled = (queries * scale).to(self.dtype)
        scaled = scaled.view(len(self.documents), -1, self.heads, width)
        contexts = []
        for rows, (keys, values, bias) in zip(scaled.transpose(1, 2), self.documents, strict=True):
            weights = (torch.bmm(rows, keys) + bias).softmax(-1)
            contexts.append(torch.bmm(weights.to(self.dtype), values).transpose(0, 1))
        return torch.cat(contexts).reshape(queries.shape).to(queries.dtype)

    def keep(self, documents: Tensor) -> None:
        self.documents = list(compress(self.documents, documents))


class BeamCache:
    """Every beam's keys and values, appended to one list a document and never reordered.

    A mask says which entries are a beam's own past, so following a beam to its parent moves one
    row of that mask, and a prefix that beams share is held and read once.
    """

    def __init__(self, empty_entries: list[Tensor], beams: int) -> None:
        # A layer's entries: [keys or values, documents, heads, capacity, head width].
        self.entries, self.beams = list(empty_entries), beams
        like = self.entries[0]
        self.ancestry = like.new_zeros(like.shape[1], beams, 0)
        self.sequences = self.ancestry.long()
        self.own_entry = padding_bias(torch.eye(beams, device=like.device), like.dtype)[:, 0, 0]

    def advance(self, sequences: Tensor) -> None:
        """Move to `sequences`, [documents, beams, length], each one token on from a last beam."""
        same_prefix = (sequences[:, :, None, :-1] == self.sequences[:, None]).all(-1)
        parents = same_prefix.to(torch.uint8).argmax(-1, keepdim=True)
        self.ancestry = self.ancestry.take_along_dim(parents, dim=1)
        if self.ancestry.shape[-1] + self.beams > self.entries[0].shape[3]:
            self._make_room()
        self.ancestry = torch.cat([self.ancestry, self.own_entry.expand(len(parents), -1, -1)], -1)
        self.sequences = sequences.clone()
        used = self.ancestry.shape[-1]
        spare = self.entries[0].shape[3] - used if wants_few_shapes(sequences.device) else 0
        self.bias = torch.nn.functional.pad(self.ancestry, (0, spare), value=-torch.inf)[:, None]

    def offsets(self) -> Tensor:
        """Return how far each entry lies from its beam's last, as [documents, beams, entries]."""
        counts = (self.bias[:, 0] == 0).cumsum(-1)  # Entries stay in the order of their steps.
        return counts - counts[..., -1:]

    def append(self, layer: int, keys: Tensor, values: Tensor) -> KeyValues:
        """Add this step's, each [documents * beams, width]."""
        entries, used = self.entries[layer][:, :, :, : self.bias.shape[-1]], self.ancestry.shape[-1]
        _, documents, heads, _, width = entries.shape
        new = torch.stack([keys, values]).view(2, documents, self.beams, heads, width)
        entries[:, :, :, used - self.beams : used] = new.transpose(2, 3)
        return KeyValues(entries[0], entries[1], self.bias)

    def keep(self, documents: Tensor) -> None:
        for layer, entries in enumerate(self.entries):
            self.entries[layer] = entries[:, documents]
        self.ancestry, self.sequences = self.ancestry[documents], self.sequences[documents]

    def _make_room(self) -> None:
        """Move to larger buffers, without the entries of beams that have died out."""
        alive = (self.ancestry == 0).any(1)
        order = alive.to(torch.uint8).argsort(dim=1, descending=True, stable=True)
        if not wants_few_shapes(alive.device):  # Counting on a GPU would also wait for it.
            order = order[:, : int(alive.sum(1).max())]
        self.ancestry = self.ancestry.take_along_dim(order[:, None], dim=2)
        _, documents, heads, capacity, width = self.entries[0].shape
        spare = order.new_zeros(documents, _STEPS_OF_ROOM * self.beams)
        rows = torch.arange(2 * documents * heads, device=order.device).view(2, documents, heads, 1)
        picks = rows * capacity + torch.cat([order, spare], 1)[:, None]
        for layer, entries in enumerate(self.entries):
            if capacity:
                moved = entries.reshape(-1, width).index_select(0, picks.flatten())
                self.entries[layer] = moved.view(*picks.shape, width)
            else:
                self.entries[layer] = entries.new_zeros(*picks.shape, width)


class TreeCache:
    """One document's keys and values, for prefixes of any length in the same pass.

    It takes over the entries of `so_far`, which holds that document alone, at any step.
    """

    def __init__(self, so_far: BeamCache) -> None:
        self._entries = so_far.entries
        # The slots of each prefix's tokens.
        self._paths: dict[Prefix, list[int]] = {
            tuple(beam.tolist()): (ancestry == 0).nonzero()[:, 0].tolist()
            for beam, ancestry in zip(so_far.sequences[0], so_far.ancestry[0], strict=True)
        }
        # The length of the prefix whose last token is in each slot.
        self._lengths = {
            slot: length for path in self._paths.values() for length, slot in enumerate(path, 1)
        }

    def advance(self, prefixes: list[Prefix]) -> None:
        """Add `prefixes`, each one token on from a kept prefix or an earlier one of these."""
        taken = set().union(*self._paths.values())
        slots = list(islice((slot for slot in count() if slot not in taken), len(prefixes)))
        end = max(taken.union(slots)) + 1
        if end > self._entries[0].shape[3]:
            room = (0, 0, 0, end + _SLOTS_OF_ROOM - self._entries[0].shape[3])
            self._entries[:] = [torch.nn.functional.pad(each, room) for each in self._entries]
        self._slots = torch.tensor(slots)
        self.bias = self._entries[0].new_full((1, 1, len(prefixes), end), -torch.inf)
        for row, prefix, slot in zip(self.bias[0, 0], prefixes, slots, strict=True):
            self._paths[prefix] = [*self._paths[prefix[:-1]], slot]
            row[self._paths[prefix]] = 0
            self._lengths[slot] = len(prefix)

    def offsets(self) -> Tensor:
        """Return how far each slot's token lies from each new one, [1, prefixes, slots]."""
        lengths = torch.tensor([self._lengths.get(slot, 0) for slot in range(self.bias.shape[-1])])
        return (lengths - lengths[self._slots, None])[None]

    def append(self, layer: int, keys: Tensor, values: Tensor) -> KeyValues:
        entries = self._entries[layer][:, :, :, : self.bias.shape[-1]]
        new = torch.stack([keys, values]).view(2, 1, len(keys), entries.shape[2], -1)
        entries.index_copy_(3, self._slots, new.transpose(2, 3))
        return KeyValues(entries[0], entries[1], self.bias)

    def keep_only(self, prefixes: Iterable[Prefix]) -> None:
        """Free the slots that `prefixes` do not use."""
        self._paths = {prefix: self._paths[prefix] for prefix in prefixes}
