"""The dicts that the pipeline and the evaluation return."""

from typing import TYPE_CHECKING, Any, Final, NotRequired, TypedDict

if TYPE_CHECKING:
    from torch import Tensor

ROUGE_TYPES: Final = ("rouge1", "rouge2", "rougeL", "rougeLsum")


class Citation(TypedDict):
    """A place in the source. `file` is None for a plain string, and `page` where there are none."""

    file: str | None
    page: int | None
    last_page: NotRequired[int]  # where the sentence runs on to a later page
    paragraph: NotRequired[int]  # from 1, where there is neither a file nor a page


class AnswerSpan(TypedDict):
    """The words of the source that answer a question: `text` is `source[start:end]`."""

    text: str
    start: int
    end: int
    score: float  # from 0.5 to 1
    cites: NotRequired[list[Citation]]


class Support(TypedDict):
    """How well a text supports one sentence."""

    text: str
    support: float  # from 0 to 1
    supported: bool
    evidence: list[list[int]]  # `[start, end]` in the text, strongest first
    missing: list[str]  # the names, numbers and quotations that the text lacks


class SourcedSentence(TypedDict):
    """A sentence of a summary. With `verify=True` it also has the keys of `Support`."""

    text: str
    sentences: NotRequired[list[int]]  # indices into the result's `sentences`, strongest first
    attention: NotRequired[list[float]]  # the share of the decoder's that each of those got
    cites: NotRequired[list[Citation]]
    section: NotRequired[int]  # an index into the result's `sections`
    support: NotRequired[float]
    supported: NotRequired[bool]
    evidence: NotRequired[list[list[int]]]
    missing: NotRequired[list[str]]


class ScoredSentence(TypedDict):
    """A sentence of the text, as `explain=True` lists it."""

    text: str
    start: int
    end: int
    score: float
    selected: NotRequired[bool]  # from an extractive model
    parent: NotRequired[int | None]  # from an abstractive one: its parent in the latent tree
    parent_probability: NotRequired[float]  # of that parent or, for the root, of being the root
    likely_parents: NotRequired[list["LikelyParent"]]
    section: str | None  # its heading
    depth: int  # the number of sections that it lies in
    paragraph: int  # from 1
    file: str | None
    page: int  # from 1, within its file
    last_page: int | None  # None where the file has no pages
    role: str


class LikelyParent(TypedDict):
    """A sentence that is another's parent more often than chance would have it."""

    sentence: int
    probability: float


class SummarySection(TypedDict):
    """The part of a brief that covers the text from `start` to `end`."""

    heading: str | None
    summary_text: str
    start: int
    end: int
    is_lead: NotRequired[bool]  # for the main points, which come first and cover the whole text


class SummaryResult(TypedDict, total=False):
    """One summary. Which keys it has depends on the options."""

    summary_text: str
    summary_token_ids: "Tensor"
    token_scores: list[float]
    answer: AnswerSpan | None  # with a query
    tokens_read: int  # where the decoder read less than the whole text
    sections: list[SummarySection]
    sentences: list[ScoredSentence]
    sources: list[SourcedSentence]
    title: str  # with citations: the file's name, or the number of files
    query: str  # with citations
    warning: str
    error: str  # with `on_error="return"`, in place of a summary


Results = list[SummaryResult]  # of one text: one for each sequence that was asked for


class Interval(TypedDict):
    """A mean difference, with its 95% interval."""

    mean: float
    low: float
    high: float


class SystemScores(TypedDict):
    """One system's mean scores over a data set, out of 100."""

    rouge1: float
    rouge2: float
    rougeL: float
    rougeLsum: float
    mean_words: float
    key_facts: NotRequired[float]  # these two where the rows have `facts`
    first_fact: NotRequired[float]


class Comparison(SystemScores):
    """Another system's scores, and how ours differ from them."""

    difference: dict[str, Interval]  # ours minus theirs, for each measure
    differing_summaries: int


class LabelScores(TypedDict):
    """How well the selected sentences match a user's labels, out of 100."""

    precision: float
    recall: float
    f1: float


class Scores(SystemScores):
    """What `hiergnn evaluate` writes to scores.json."""

    rows: int
    comparisons: dict[str, Comparison]
    precision: NotRequired[float]  # these three where the rows have sentence labels
    recall: NotRequired[float]
    f1: NotRequired[float]
    empty_summaries: NotRequired[int]
    analyses: NotRequired[dict[str, Any]]  # by name, each in its own form
    settings: NotRequired[dict[str, Any]]  # options by name


class EdgesAndRoots(TypedDict):
    """A measure of a graph's edges and of its roots: one number, or one for each layer."""

    edges: list[float] | float
    roots: list[float] | float


class GraphStatistics(TypedDict):
    """What `graph_statistics` returns."""

    sparsity: EdgesAndRoots  # each layer's percentage of scores cut to zero
    within_layer: EdgesAndRoots  # the range of each layer's marginals
    between_layers: EdgesAndRoots  # the mean Jensen-Shannon divergence of two layers' marginals
