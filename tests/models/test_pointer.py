import torch
from support import tiny
from support.stories import stories
from torch.testing import assert_close

from hf_hiergnn import HierGNNPointerConfig, HierGNNPointerForConditionalGeneration


def test_the_default_has_about_the_papers_size():
    with torch.device("meta"):
        size = HierGNNPointerForConditionalGeneration(HierGNNPointerConfig()).num_parameters()
    assert 30e6 < size < 34e6


def test_the_output_is_a_distribution_that_can_copy_only_present_words():
    model, processor = tiny.pointer()
    batch = tiny.batch_of(processor, stories(2, first=900))
    chances = model(**batch).logits.exp()
    assert_close(chances.sum(-1), torch.ones(chances.shape[:2]))
    slots = chances[..., model.config.words :]
    assert slots[..., 0].min() > 1e-4
    assert slots[..., -1].max() < 1e-9


def test_unknown_words_come_back_from_their_slots():
    _, processor = tiny.pointer()
    source = "Zyxa met McQuill near the bridge."
    labels = processor(source, text_target="McQuill found Zyxa and Orbo.").labels
    assert processor.decode(labels, source) == "McQuill found Zyxa and."


def test_coverage_adds_the_attention_spent_again():
    model, processor = tiny.pointer()
    batch = tiny.batch_of(processor, stories(1))
    plain = model(**batch, output_attentions=True)
    steps = plain.cross_attentions[0][0, 0]
    again = sum(torch.minimum(step, steps[:at].sum(0)).sum() for at, step in enumerate(steps))
    model.config.coverage = True
    assert_close(model(**batch).loss, plain.loss + again / len(steps))


def test_a_label_with_no_probability_gives_a_finite_loss():
    model, processor = tiny.pointer()
    batch = tiny.batch_of(processor, stories(1))
    batch["labels"][0, 0] = model.config.vocab_size - 1
    assert model(**batch).loss.isfinite()


def test_autocast_gives_nearly_the_same_loss_on_any_cpu():
    model, processor = tiny.pointer()
    batch = tiny.batch_of(processor, stories(2))
    with torch.autocast("cpu", torch.bfloat16):
        loss = model(**batch).loss
    assert_close(loss.float(), model(**batch).loss, rtol=0.02, atol=0)
