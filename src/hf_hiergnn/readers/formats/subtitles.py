"""Subtitles as running speech, by webvtt-py."""

import html
import io
import re
from pathlib import Path

from hf_hiergnn.document.turns import SPEAKER
from hf_hiergnn.errors import import_extra
from hf_hiergnn.readers.formats import parts
from hf_hiergnn.readers.opening import read_text

_VOICE = re.compile(r"<v(?:\.[\w.-]+)? ([^>]+)>")
_STYLE = re.compile(r"</?(?:[biuvc]|font|lang|ruby|rt)\b[^>]*>|<\d[\d:.]+>|\{\\[^}]*\}")
_NEW_VOICE = re.compile(r"(?:-|>>) ?")
# YouTube keeps a cue's first row free with a line of one space, which does not end the cue.
_SPACER = re.compile(r"(?<=[\d%]\n) +\n(?=[^\n]*<c>)")


def read_subtitles(path: Path, encoding: str) -> parts.Content:
    """Read subtitles as a transcript, without their timings."""
    webvtt, ending = import_extra("webvtt"), path.suffix.lower()[1:]
    text = _SPACER.sub("", read_text(path, encoding))
    text = "\n".join(map(str.strip, text.strip().split("\n")))
    try:
        cues = webvtt.from_buffer(io.StringIO(text), format=ending)
    except (webvtt.errors.MalformedFileError, webvtt.errors.MalformedCaptionError) as error:
        raise ValueError(f"The file is not valid .{ending}: {error}") from None
    turns: list[tuple[str | None, list[str]]] = [(None, [])]  # a speaker and their lines
    speaker = None
    for new in _new_lines([_VOICE.sub(r"\n\g<0>", cue.raw_text).split("\n") for cue in cues]):
        for marked in new:
            line = _plain(marked)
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


def _plain(line: str) -> str:
    return " ".join(html.unescape(_STYLE.sub("", line)).split())


def _new_lines(cues: list[list[str]]) -> list[list[str]]:
    """Return each cue's lines, without those that rolling captions carry over from the last."""
    cues = [list(filter(_plain, lines)) for lines in cues]
    shown = [list(map(_plain, lines)) for lines in cues]
    carried = [
        max(count for count in range(len(own) + 1) if not count or own[:count] == last[-count:])
        for last, own in zip([[], *shown], shown, strict=False)
    ]
    # Where captions do not roll, a cue that equals the last was said twice.
    rolls = any(0 < count < len(own) for count, own in zip(carried, shown, strict=True))
    return [lines[count * rolls :] for lines, count in zip(cues, carried, strict=True)]
