"""Made-up stories, whose summary repeats their first sentence."""

import json
import random

PLACES = ["harbour", "bakery", "library", "station", "market", "school", "bridge", "garden"]
THINGS = ["lantern", "basket", "violin", "ladder", "compass", "kettle", "blanket", "map"]
VERBS = ["found", "lost", "mended", "painted", "sold", "borrowed"]
FILLERS = [
    "The weather stayed {} all week.",
    "Nobody had seen the street so {} before.",
    "By evening the whole town was {}.",
    "A visitor called the morning {} and went home.",
    "Shops closed early because it was {} outside.",
]
MOODS = ["calm", "cold", "bright", "busy", "grey", "quiet", "warm"]


def story(seed, sentences=5):
    pick = random.Random(seed)
    name = "".join(pick.choice("bdfgklmnprstvz") + pick.choice("aeiou") for _ in range(4)).title()
    deed = f"{name} {pick.choice(VERBS)} a {pick.choice(THINGS)}"
    rest = [pick.choice(FILLERS).format(pick.choice(MOODS)) for _ in range(sentences - 1)]
    article = " ".join([f"{deed} near the {pick.choice(PLACES)}.", *rest])
    return {"id": f"s{seed}", "article": article, "summary": f"{deed}."}


def stories(count, first=0):
    return [story(seed, 3 + seed % 5) for seed in range(first, first + count)]


TEXTS = [row["article"] for row in stories(6)]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def report(sections=4, sentences=9):
    """Markdown with a title, headings, pages, a table and references. No sentence recurs."""
    parts = ["# The harbour's year"]
    for section in range(sections):
        first = 100 + section * sentences
        deeds = [story(seed, 1)["article"] for seed in range(first, first + sentences)]
        page = "\f" * (section > 0)
        parts += [f"{page}## Part {'ABCDEFGHIJKLMNOPQRSTUVWXYZ'[section]}", " ".join(deeds)]
    parts += [
        "| Site | Boats |\n| North | 40 |",
        "## References",
        "Lee, A. Tides of the coast. 1999.",
    ]
    return "\n\n".join(parts)
