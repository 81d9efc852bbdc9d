"""One look for all figures, and their SVG, which suits both a paper and a light or dark page."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from xml.sax.saxutils import escape

import matplotlib
from matplotlib.figure import Figure

#: Text and axes. On the page it is replaced by the text colour.
INK = "#1c2024"
ACCENT, SECOND, THIRD, MUTED = "#d9730d", "#2f7fd1", "#1f9d7a", "#8b949e"

_STYLE = {
    "font.size": 10,
    "font.family": "sans-serif",
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "burnish",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    **dict.fromkeys(
        ["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], INK
    ),
}


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        yield


def new_figure(width: float = 4.8, height: float = 3.0) -> Figure:
    return Figure(figsize=(width, height), layout="constrained")


def svg_of(figure: Figure, tooltips: Mapping[str, str] | None = None) -> str:
    """`tooltips` gives the text to show on hovering over the artist with each gid."""
    buffer = io.StringIO()
    figure.savefig(
        buffer,
        format="svg",
        transparent=True,
        metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    )
    svg = buffer.getvalue()
    for gid, text in (tooltips or {}).items():
        svg = svg.replace(
            f'<g id="{gid}">', f'<g id="{gid}" class="hint"><title>{escape(text)}</title>'
        )
    return svg


def inline(svg: str) -> str:
    """Without the XML preamble and the style sheet, which would apply to the whole page."""
    body = re.sub(r"<style.*?</style>", "", svg[svg.index("<svg") :], flags=re.DOTALL)
    return body.replace(INK, "currentColor")
