"""The warning for a text in a language that the model does not know."""

import pytest
from transformers import pipeline

pytestmark = pytest.mark.pretrained


@pytest.fixture(scope="module")
def extract():
    return pipeline("summarization", "attngcn-documents")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fr", "Aucune question n'est posée. Le conseil a décidé de rouvrir le moulin en mai."),
        ("nl", "De raad heeft besloten dat de molen in het voorjaar weer open is, of zo."),
        ("de", "Der Stadtrat hat beschlossen, die Mühle im Frühjahr wieder zu eröffnen."),
    ],
)
def test_another_language_in_latin_script_is_named(extract, language, text):
    assert f"another language ({language})" in extract(text)[0]["warning"]


@pytest.mark.parametrize(
    "text",
    [
        "The mayor said 'c'est la vie' when he was told that the café in Zürich had closed.",
        "Revenue up 4%. Costs down. Margin stable. Outlook raised. Dividend held. Buyback paused.",
    ],
)
def test_english_gets_no_warning_even_as_notes(extract, text):
    assert "warning" not in extract(text)[0]
