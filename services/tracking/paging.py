"""Reading all pages of one of MLflow's searches."""

from collections.abc import Callable, Iterator
from typing import Any


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    """Yield each item that `search` finds. It is called again with `page_token` until no page is left."""
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page
