"""Results as Markdown tables, for the terminal and for the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def line(row: Sequence[object]) -> str:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        return f"| {' | '.join(cells)} |"

    return "\n".join(map(line, [header, ["---"] * len(header), *rows]))


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n{title}\n\n{table(header, rows)}", flush=True)


def fill(page: Path, name: str, text: str) -> None:
    """Put `text` between the page's `<!-- name -->` and the next `<!-- end -->`."""
    start, end = f"<!-- {name} -->", "<!-- end -->"
    before, rest = page.read_text("utf-8").split(start)
    _, after = rest.split(end, maxsplit=1)
    page.write_text(f"{before}{start}\n\n{text}\n\n{end}{after}", "utf-8")
