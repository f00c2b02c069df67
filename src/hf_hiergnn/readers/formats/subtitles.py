"""Subtitles as running speech, by webvtt-py."""

import html
import io
import re
from pathlib import Path

from hf_hiergnn.document.blocks import SPEAKER
from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.opening import read_text

_VOICE = re.compile(r"<v(?:\.[\w.-]+)? ([^>]+)>")
_STYLE = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)\b[^>]*>|<\d[\d:.]+>|\{\\[^}]*\}")
_NEW_VOICE = re.compile(r"(?:-|>>) ?")


def read_subtitles(path: Path, encoding: str) -> parts.Content:
    """Read subtitles as a transcript, without their timings."""
    webvtt, ending = import_extra("webvtt"), path.suffix.lower()[1:]
    text = "\n".join(map(str.strip, read_text(path, encoding).strip().split("\n")))
    try:
        cues = webvtt.from_buffer(io.StringIO(text), format=ending)
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise ValueError(f"The file is not valid .{ending}: {error}") from None
    turns: list[tuple[str | None, list[str]]] = [(None, [])]  # a speaker and their lines
    speaker = shown = None
    for cue in cues:
        for place, marked in enumerate(_VOICE.sub(r"\n\g<0>", cue.raw_text).strip().split("\n")):
            line = html.unescape(_STYLE.sub("", marked)).strip()
            # Rolling captions open each cue with the last line of the one before.
            if not line or (line == shown and not place and len(cue.lines) > 1):
                continue
            shown = line
            if (dash := _NEW_VOICE.match(line)) and not line[dash.end() : dash.end() + 1].isdigit():
                line, speaker = line[dash.end() :], None
                turns.append((None, []))
            if (named := SPEAKER.match(line)) and not _VOICE.search(marked):
                line = line[named.end() :]
            if (voice := _VOICE.search(marked) or named) and voice[1] != speaker:
                turns.append((html.unescape(speaker := voice[1]), []))
            turns[-1][1].append(line)
    lost = text.count("-->") - len(cues)
    warning = f"{lost} cues are empty or have a broken time, and were not read." * (lost > 0)
    speech = (
        parts.turn(name, " ".join(said)) if name else parts.paragraph(" ".join(said))
        for name, said in turns
    )
    return parts.Content(parts.joined(speech), warning or None)
