import sys
import textwrap
from itertools import groupby, pairwise

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import tiny
from support.stories import story

from hf_hiergnn.document.sentences import sentence_spans, split_sentences
from hf_hiergnn.models.sentence_finder import SentenceFinder
from hf_hiergnn.models.windows import plan_windows

pieces = st.sampled_from([*" \n\r\t\xa0.!?。\"')-", "Dr.", "1.", "word", "The", "\n\n", "é", "中"])
odd_texts = st.one_of(st.text(), st.lists(pieces, max_size=80).map("".join))


@given(odd_texts)
def test_spans_are_ordered_and_lose_no_text(text):
    spans = sentence_spans(text)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    sentences = [text[start:end] for start, end in spans]
    assert all(each and each == each.strip() for each in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@pytest.mark.parametrize("unit", ["word ", "A. ", "One more. ", "\n", "- x\n", ".", "中。", '"'])
def test_work_is_linear_in_length(unit):
    def calls(text):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            sentence_spans(text)
        finally:
            sys.setprofile(None)
        return len(events)

    sentence_spans("The splitter loads on first use.")
    assert calls(unit * 4000) <= 5 * calls(unit * 1000)


@pytest.mark.parametrize(
    ("sentences", "gap"),
    [
        (["Dr. Lee paid $3.50 at the U.S. office.", '"Why?" she asked.', "Nobody knew."], " "),
        (["A heading", "The text starts here.", "- first item", "- second item"], "\n"),
        (["The town was cold.", "Shops closed, incl. Lee's."], " "),
        (["1. Mix the flour", "2. Bake it"], "\n"),
        (["It shuts in May.", "The pool leaks.", "Swimmers paid 80,000.", "It is shut!"], ""),
        (["Prices rose sharply.", "Analysts were surprised.", "Markets fell."], ""),
        (
            ["See example.org.", "Then call os.path.join.", "It is Mr.Lee's (or Bo's).", "I left."],
            "",
        ),
        (['He said "go."', "She went.", '"Why?"', "Nobody knew."], ""),
        (["Pass a torch.Tensor as the mask.", "Ask Jo.May@example.org about System.Text."], " "),
        (["- It was sold for a sum that its owners put at no less than\n3.5 million."], ""),
        (["今天下雨。", "明天晴！"], ""),
        (["smith et al . found a cure .", "it worked ."], "\n"),
    ],
)
def test_known_boundaries(sentences, gap):
    assert split_sentences(gap.join(sentences)) == sentences


def test_hard_wrapping_moves_no_boundary():
    text = story(1, 12)["article"]
    wrapped = split_sentences(textwrap.fill(text, 60).replace("\n", "\r\n"))
    assert [" ".join(each.split()) for each in wrapped] == split_sentences(text)


def test_an_endless_sentence_is_capped():
    assert [len(each.split()) for each in split_sentences("word " * 250)] == [83, 83, 84]


@pytest.mark.parametrize(
    "text", [story(2, 8)["article"], 'A heading\n\nDr. Lee said: "Go!" Nobody went.\n- a map']
)
def test_token_boundaries_agree_with_text_boundaries(text):
    tokenizer = tiny.bart_tokenizer()
    finder = SentenceFinder(len(tokenizer))
    finder.read_vocabulary(tokenizer)
    ids = tokenizer(text).input_ids
    numbered = zip(ids, finder(torch.tensor([ids]))[0].tolist(), strict=True)
    found = [
        tokenizer.decode([id_ for id_, _ in tokens], skip_special_tokens=True).strip()
        for _, tokens in groupby(numbered, key=lambda pair: pair[1])
    ]
    assert found == split_sentences(text)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=20), st.integers(5, 40))
def test_windows_cover_every_token_and_split_only_overlong_sentences(lengths, size):
    ids = [number for number, length in enumerate(lengths) for _ in range(length)]
    windows = plan_windows(torch.tensor([[*ids, -1]]), size)
    assert [at for each in windows for at in range(each.start, each.end)] == list(range(len(ids)))
    for _, start, end in windows:
        assert end - start <= size
        assert start == 0 or ids[start] != ids[start - 1] or lengths[ids[start]] > size
