"""Sentence boundaries in token ids, found from a few flags for each vocabulary entry."""

import warnings
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedTokenizerBase

from hf_hiergnn.document.sentences import ABBREVIATIONS, CLOSERS, STOPS, SURE_STOPS
from hf_hiergnn.models.pooling import sentence_lengths

MAX_SENTENCE_TOKENS = 128
FIXED_SPAN_TOKENS = 32

# A line of another length, in tokens, may be part of a hard-wrapped paragraph.
_LONGEST_HEADING, _LONGEST_WRAPPED_LINE = 7, 32
# Byte-level vocabularies split a curly quote into pieces that decode to this.
_BYTE_FRAGMENT = "\ufffd"


# Checkpoints store these values: add new ones, never renumber.
VISIBLE = 1
SPACE_BEFORE = 2
STOP = 4
CLOSER = 8
OPENER = 16
LOWER_CASE = 32
ABBREVIATION = 64
LINE_BREAK = 128
BLANK_LINE = 256
BULLET = 512
UPPER_CASE = 1024
NUMBER = 2048
SURE_STOP = 4096  # ends a sentence whatever follows, as "。" does


def _flags_of(piece: str) -> int:
    flags = SPACE_BEFORE * piece[:1].isspace()
    flags += LINE_BREAK * ("\n" in piece) + BLANK_LINE * (piece.count("\n") > 1)
    if not (text := piece.strip()):
        return flags
    first, unclosed = text[0], text.rstrip(CLOSERS + _BYTE_FRAGMENT)
    is_initial = len(text) == 1 and text.isalpha()
    return (
        flags
        + VISIBLE
        + (STOP * (unclosed[-1] in STOPS) if unclosed else CLOSER)
        + (LOWER_CASE if first.islower() else OPENER * (first not in STOPS + ",;:)]%"))
        + ABBREVIATION * (is_initial or text.lower() in ABBREVIATIONS)
        + BULLET * (text in ("-", "*", "+", "•", "·", "#", "##", "###"))
        + UPPER_CASE * first.isupper()
        + NUMBER * text.isdigit()
        + SURE_STOP * (text[-1] in SURE_STOPS)
    )


def _pieces(tokenizer: PreTrainedTokenizerBase, ids: Iterable[int]) -> list[str]:
    """Decode each token as it reads after another word, when its leading space shows."""
    anchor = tokenizer.tokenize("a")[:1]
    skipped = len(tokenizer.convert_tokens_to_string(anchor))
    return [
        tokenizer.convert_tokens_to_string([*anchor, token or ""])[skipped:]
        for token in tokenizer.convert_ids_to_tokens(list(ids))
    ]


class SentenceFinder(nn.Module):
    """Gives each token the index of its sentence, and padding -1."""

    flags: Tensor

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.register_buffer("flags", torch.zeros(vocab_size, dtype=torch.int32))
        self._confirmed: set[int] = set()  # Reading a flag makes the host wait for the device.

    def initial_values(self) -> dict[str, Tensor]:
        return {"flags": torch.zeros_like(self.flags)}

    @property
    def knows_vocabulary(self) -> bool:
        return self.knows(VISIBLE)

    def knows(self, flag: int) -> bool:
        """Tell whether any entry of the vocabulary has a flag."""
        if flag not in self._confirmed and self.flags.bitwise_and(flag).any():
            self._confirmed.add(flag)
        return flag in self._confirmed

    def __getstate__(self) -> dict[str, Any]:
        """Pickle and hash alike before and after use."""
        return super().__getstate__() | {"_confirmed": set()}

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        self._confirmed = set()
        super()._load_from_state_dict(*args, **kwargs)

    def read_vocabulary(self, tokenizer: PreTrainedTokenizerBase) -> None:
        size = min(len(tokenizer), len(self.flags))
        silent = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        flags = [
            0 if index in silent else _flags_of(piece)
            for index, piece in enumerate(_pieces(tokenizer, range(size)))
        ]
        self.flags = self.flags.new_tensor(flags + [0] * (len(self.flags) - size))
        self._confirmed = set()

    def resize(self, vocab_size: int) -> None:
        """New entries count as plain words."""
        word = VISIBLE if self.knows_vocabulary else 0
        self.flags = nn.functional.pad(self.flags, (0, vocab_size - len(self.flags)), value=word)

    def forward(
        self,
        input_ids: Tensor | None,
        attention_mask: Tensor | None = None,
        given: Tensor | None = None,
    ) -> Tensor:
        """Return each token's sentence, or the caller's own sentence ids if they are `given`."""
        if given is not None:
            return _checked(given, input_ids, attention_mask)
        if input_ids is None:
            raise ValueError("The graph needs input_ids or sentence_ids to find the sentences.")
        real = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        real = real.bool()
        if not torch.compiler.is_exporting() and not self.knows_vocabulary:
            warnings.warn(
                f"This model has not seen its tokenizer, so it takes every {FIXED_SPAN_TOKENS} "
                "tokens as a sentence. Call model.set_sentence_tokenizer(tokenizer).",
                stacklevel=1,
            )
            return _fixed_spans(real)
        flags = self.flags[input_ids] * real
        starts = _sentence_starts(flags)
        depth = real.cumsum(1) - 1
        depth = depth - (depth * starts).cummax(1).values
        visible_ahead = flags.flip(1).cummax(1).values.flip(1) > 0
        starts |= (depth > 0) & (depth % MAX_SENTENCE_TOKENS == 0) & visible_ahead
        found = starts.cumsum(1).masked_fill(~real, -1)
        if torch.compiler.is_exporting():
            return found.where(self.flags.amax(0) > 0, _fixed_spans(real))
        return found

    def layout(
        self,
        input_ids: Tensor | None,
        sentence_ids: Tensor,
        count: int | None = None,
        given: Tensor | None = None,
    ) -> Tensor:
        """Return [batch, sentences, 3]: opens a paragraph, is a heading, and its log length.

        The first two are found from line breaks, unless they are `given`.
        """
        lengths = sentence_lengths(sentence_ids, count)
        size = lengths.clamp(min=1).float().log()[..., None] - 3
        if given is not None:
            missing = lengths.shape[1] - given.shape[1]
            return torch.cat([nn.functional.pad(given.to(size), (0, 0, 0, missing)), size], -1)
        if not torch.compiler.is_exporting() and self.knows(VISIBLE) and not self.knows(LINE_BREAK):
            warnings.warn(
                "This tokenizer has no line breaks, so graph_layout sees no paragraph or heading. "
                "Pass sentence_layout, as the pipeline and `hiergnn train` do.",
                stacklevel=1,
            )
        flags = sentence_ids * 0
        if input_ids is not None:  # A device map may put all three on different devices.
            flags = self.flags[input_ids.to(self.flags.device)].to(sentence_ids.device)
        flags = flags * (sentence_ids >= 0)
        visible = flags.bitwise_and(VISIBLE) > 0
        previous = _last_before(visible)
        line_breaks = (flags.bitwise_and(LINE_BREAK) > 0).cumsum(1)
        first = visible & (_at(sentence_ids + 1, previous) != sentence_ids + 1)
        opens = first & ((line_breaks > _at(line_breaks, previous)) | (previous < 0))
        last_mark = _last_before(visible & (flags.bitwise_and(CLOSER) == 0))
        after_stop = _at(flags.bitwise_and(STOP), last_mark) > 0

        def by_sentence(holds: Tensor) -> Tensor:
            return (
                torch.zeros_like(lengths).scatter_add(1, sentence_ids.clamp(min=0), holds.long())
                > 0
            )

        opens_line = by_sentence(opens)
        ends_line_open = nn.functional.pad(by_sentence(opens & ~after_stop), (-1, 1))
        heading = opens_line & ends_line_open & (lengths <= _LONGEST_WRAPPED_LINE)
        return torch.cat([torch.stack([opens_line.float(), heading.float()], -1), size], -1)


@torch.no_grad()
def nearest_tokens(embed: nn.Module, inputs_embeds: Tensor, vocab_size: int) -> Tensor:
    """Recover token ids from embeddings. A soft prompt's vectors get their nearest tokens."""
    table = embed(torch.arange(vocab_size, device=inputs_embeds.device)).float()
    half_norms = table.square().sum(1) / 2
    with torch.autocast(table.device.type, enabled=False):
        return torch.stack(
            [(row.to(table) @ table.T - half_norms).argmax(1) for row in inputs_embeds]
        )


def _checked(given: Tensor, input_ids: Tensor | None, attention_mask: Tensor | None) -> Tensor:
    for other in (input_ids, attention_mask):
        if other is not None and other.shape != given.shape:
            raise ValueError(
                f"sentence_ids needs one entry a token: {list(other.shape)}, "
                f"not {list(given.shape)}."
            )
    return given.long() if attention_mask is None else given.long().where(attention_mask > 0, -1)


def _fixed_spans(real: Tensor) -> Tensor:
    return ((real.cumsum(1) - 1) // FIXED_SPAN_TOKENS).masked_fill(~real, -1)


def _last_before(where: Tensor) -> Tensor:
    """Find for each position the nearest earlier one at which `where` holds, or -1."""
    positions = torch.arange(where.shape[1], device=where.device)
    latest = torch.where(where, positions, -1).cummax(1).values
    return nn.functional.pad(latest, (1, -1), value=-1)


def _at(values: Tensor, positions: Tensor) -> Tensor:
    return values.gather(1, positions.clamp(min=0)) * (positions >= 0)


def _sentence_starts(flags: Tensor) -> Tensor:
    """Mark the first token of every sentence but the first, as [batch, tokens]."""

    def has(flag: int) -> Tensor:
        return flags.bitwise_and(flag) > 0

    visible = has(VISIBLE)
    previous = _last_before(visible)
    line_breaks = (has(LINE_BREAK).long() + has(BLANK_LINE)).cumsum(1)
    line_breaks = line_breaks - _at(line_breaks, previous)
    spaces = has(SPACE_BEFORE).cumsum(1)
    spaced = spaces > _at(spaces, previous)
    starts_line = visible & ((line_breaks > 0) | (previous < 0))

    # "al" in "Nadal" is no abbreviation, but "S" in "U.S" is, and so is a list's number.
    starts_word = spaced | starts_line | _at(has(STOP), previous)
    abbreviation = (has(ABBREVIATION) & starts_word) | (has(NUMBER) & starts_line)
    stop = has(STOP) & ~_at(abbreviation, previous)
    last_mark = _last_before(visible & ~(has(CLOSER) & ~spaced))

    uncased = ~has(UPPER_CASE).any(1, keepdim=True)
    lower_case_opens = uncased | starts_line | _at(spaced, last_mark)
    opens = has(OPENER) | (has(LOWER_CASE) & lower_case_opens)
    after_stop = _at(stop, last_mark) & spaced & opens
    after_stop |= _at(has(SURE_STOP), previous) & ~has(STOP)

    count = visible.cumsum(1)
    line_length = count - _at(count, _last_before(starts_line))
    whole_line = (line_length <= _LONGEST_HEADING) | (line_length > _LONGEST_WRAPPED_LINE)
    list_item = has(BULLET) | (has(NUMBER) & has(STOP).roll(-1, 1))
    after_line = starts_line & (list_item | (whole_line & has(OPENER)))

    return visible & (previous >= 0) & (after_stop | after_line | (line_breaks > 1))
