"""Finding who speaks where, in transcripts and chats."""

import re
from collections import Counter
from typing import NamedTuple

import regex

from hf_hiergnn.document.record import Span

SPEAKER = re.compile(
    r"([^\W\d_a-z][\w.'’-]{0,24}(?: [\w.'’&-]{1,24}){0,4}(?: \([^:\n]{1,250}\))?):(?:[ \t]+|$)"
)
# As the record of a hearing or a press conference opens a turn: "CHAIR POWELL." or "Mr. McKEE."
_FORMAL_SPEAKER = regex.compile(
    r"((?:(?:(?i:mrs?|ms|dr)\.|The|Senator|Chair(?:man|woman)?|\p{Lu}[\p{Lu}.'’-]{1,24}) ){0,5}"
    r"(?:Ma?c)?\p{Lu}[\p{Lu}'’-]{1,24}\p{Lu})\.[ \t]+(?=\S)"
)
_SPEECH = re.compile(r"\b(?:I|(?i:i['’]?m|me|my|you|your|yes|yeah|ok|okay|thanks|hi|hello))\b|[?!]")
_OPENING = 400  # characters of a turn that tell whether it is speech

_DATE = r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}\.?|(?:[A-Z][a-z]{2,8}\.?,? |\d{1,2},? ){2,3}\d{4}"
_TIME = r"\d{1,2}[:.]\d\d(?:[:.]\d+){0,2}(?:\s?(?i:[ap]\.?\s?m\b\.?))?(?:Z| UTC|\+\d\d:?\d\d)?"
_STAMP = re.compile(
    rf"[\u200e\ufeff]?[\[(]?(?:(?:{_DATE})(?:,? (?:at |- )?|T){_TIME}"
    rf"|(?=[\d:]{{3}}){_TIME}(?:, (?:{_DATE}))?)"
    r"(?:[\])]:?[ \t]*|[ \t]+)(?:[-–—|][ \t]+)?(?:From[ \t]+)?(?:~\s)?(?=\S)"
)
_SENDER = re.compile(r"(?P<name>[^\s:<](?:[^:\n]{0,58}[^\s:])?) ?:(?:\s|$)|<(?P<nick>[^\s<>]+)>")
# What a chat program writes in place of a message. On an iPhone, an invisible mark opens it.
_NOTICE = re.compile(
    r"\s*(?:\u200e.*|<[^<>]*>|.*\(file attached\)"
    r"|(?:image|video|audio|sticker|GIF|document) omitted"
    r"|(?:This message was deleted|You deleted this message|Missed \w+ call|null)\.?"
    r"|Messages and calls are end-to-end encrypted.*)"
)
_LOG_LEVELS = set("DEBUG INFO NOTICE WARN WARNING ERROR CRITICAL FATAL".split())


class Chat(NamedTuple):
    """The turns of a chat, and its time stamps and notices."""

    turns: dict[int, str]
    asides: list[Span]


def labelled_turns(text: str, lines: list[Span]) -> dict[int, str]:
    """Return the speaker at each turn's start, where lines open with a name and a colon.

    A report labels its lines too ("Revenue: "), but with figures, and nobody says "I" or "you".
    """
    labels = [label for line in lines if (label := SPEAKER.match(text, *line))]
    ends = [*(label.start() for label in labels[1:]), len(text)]
    said = {
        label: text[label.end() : min(end, label.end() + _OPENING)]
        for label, end in zip(labels, ends, strict=False)
    }
    counts = Counter(label[1] for label in labels)
    if len(counts) < 2:
        return {}
    spoken = {label for label in labels if _SPEECH.search(said[label])}
    recurs, is_dense = max(counts.values()), 2 * len(labels) >= len(lines)
    if 5 * len(spoken) >= len(labels):
        is_conversation = is_dense or recurs > 2
    else:
        with_figures = sum(bool(re.search(r"\d", words)) for words in said.values())
        is_conversation = is_dense and recurs > 1 and 4 * with_figures < 3 * len(labels)
    if not is_conversation:
        return {}
    common_words = set(re.findall(r"\b[a-z]+\b", text))

    def is_a_field(label: re.Match[str]) -> bool:
        is_a_noun = label[1].lower() in common_words or re.match(r"[$£€\d]", said[label])
        return counts[label[1]] == 1 and label not in spoken and bool(is_a_noun)

    return {label.start(): label[1] for label in labels if not is_a_field(label)}


def formal_turns(text: str, lines: list[Span]) -> dict[int, str]:
    """Return the speaker at each turn's start, where turns open with a name and a full stop."""
    labels = (_FORMAL_SPEAKER.match(text, *line) for line in lines)
    turns = {label.start(): label[1] for label in labels if label}
    # A contract's clauses open alike ("NOTICES. All notices"), but none keeps coming back.
    counts = sorted(Counter(turns.values()).values())
    return turns if counts[1:] and counts[-1] >= max(3, len(turns) / 4) else {}


def find_chat(text: str, lines: list[Span]) -> Chat | None:
    """Read a text as a chat, if it has a time stamp before each speaker."""
    spaced = text.replace("\xa0", " ")
    stamps = [(stamp, end) for start, end in lines if (stamp := _STAMP.match(spaced, start, end))]
    chat, senders = Chat({}, []), Counter[str]()
    for stamp, end in stamps:
        sender = _SENDER.match(text, stamp.end(), end)
        name = sender and (sender["name"] or sender["nick"])
        if sender and name and len(name.split()) <= 6:
            senders[name] += 1
            if not _NOTICE.fullmatch(spaced, sender.end(), end):
                chat.turns[sender.start()] = name
                end = stamp.start() + len(stamp[0].rstrip())
        chat.asides.append((stamp.start(), end))
    # An agenda has "10:30 Break: coffee" too, but with bare times, and its labels seldom recur.
    messages = senders.total()
    is_exact = all(len(re.findall(r"\d+|\[", stamp[0])) > 2 for stamp, _ in stamps)
    has_dialogue = (is_exact and messages > 1) or 1 < len(senders) <= 2 * messages / 3
    is_a_log = senders.keys() <= _LOG_LEVELS
    is_all_chat = 2 * messages > len(stamps) and 20 * messages >= len(lines)
    return chat if has_dialogue and is_all_chat and not is_a_log else None
