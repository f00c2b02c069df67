"""The pointer-generator's words, and the copy slots that stand for all other words."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from hf_hiergnn.models.pointer.configuration import END_ID, SPECIAL_TOKENS, UNKNOWN_ID
from hf_hiergnn.models.vocabulary import Encoded, Vocabulary

_SLOT = "<copy_{}>"
_WORD = r"\d+(?:[.,:]\d+)+|\w+(?:[-'’]\w+)*|\S"
_SPACE_AT_PUNCTUATION = re.compile(r" (?=[.,;:!?%)\]”’])|(?<=[(\[“‘$£€]) ")
_SENTENCE_START = re.compile(r"(^|[.!?] )(\w)")


def train_tokenizer(texts: Iterable[str], words: int, copy_slots: int) -> PreTrainedTokenizerFast:
    """Build a tokenizer of the commonest lower-cased words, followed by the copy slots."""
    pad, start, end, unknown = SPECIAL_TOKENS
    backend = Tokenizer(models.WordLevel(unk_token=unknown))
    backend.normalizer = normalizers.Lowercase()
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(_WORD), "removed", invert=True)
    trainer = trainers.WordLevelTrainer(
        vocab_size=words, special_tokens=list(SPECIAL_TOKENS), show_progress=False
    )
    backend.train_from_iterator(texts, trainer)
    entries = backend.get_vocab()
    entries |= {_SLOT.format(slot): len(entries) + slot for slot in range(copy_slots)}
    backend.model = models.WordLevel(entries, unk_token=unknown)
    backend.post_processor = processors.TemplateProcessing(
        f"$A {end}", special_tokens=[(end, END_ID)]
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        pad_token=pad,
        bos_token=start,
        eos_token=end,
        unk_token=unknown,
        model_input_names=["input_ids", "attention_mask"],
    )


class CopyVocabulary(Vocabulary):
    """A document's unknown words take the copy slots, in the order in which they first appear."""

    @cached_property
    def slot_ids(self) -> range:
        size = self.backend.get_vocab_size()
        return range(self.backend.token_to_id(_SLOT.format(0)) or size, size)

    def _words(self, text: str) -> tuple[Encoded, list[str]]:
        encoded = super().encode(text)
        return encoded, [text[start:end] for start, end in encoded.offsets]

    def _slots(self, encoded: Encoded, words: list[str]) -> dict[str, int]:
        unknown = (
            w.lower() for w, id_ in zip(words, encoded.ids, strict=True) if id_ == UNKNOWN_ID
        )
        return dict(zip(dict.fromkeys(unknown), self.slot_ids, strict=False))

    def encode(self, text: str) -> Encoded:
        encoded, words = self._words(text)
        return _with_slots(encoded, words, self._slots(encoded, words))

    def encode_summary(self, summary: str, source: str) -> Encoded:
        return _with_slots(*self._words(summary), self._slots(*self._words(source)))

    def decode(self, ids: list[int], source: str) -> str:
        """Turn ids into text, spelling each word as the source most often does."""
        encoded, words = self._words(source)
        slotted = _with_slots(encoded, words, self._slots(encoded, words)).ids
        counts = Counter(zip(slotted, words, strict=True))
        spellings = {id_: word for (id_, word), _ in reversed(counts.most_common())}
        words = [
            spellings.get(id_) or str(self.backend.id_to_token(id_))
            for id_ in ids
            if id_ > UNKNOWN_ID and (id_ in spellings or id_ < self.slot_ids.start)
        ]
        text = _SPACE_AT_PUNCTUATION.sub("", " ".join(words))
        if source.islower():
            return text
        return _SENTENCE_START.sub(lambda match: match[1] + match[2].upper(), text)


def _with_slots(encoded: Encoded, words: list[str], slots: dict[str, int]) -> Encoded:
    ids = [slots.get(word.lower(), id_) for word, id_ in zip(words, encoded.ids, strict=True)]
    return Encoded(ids, encoded.offsets)
