"""Reading all pages of a search in MLflow."""

from collections.abc import Callable, Iterator
from typing import Any


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    """Yield each item of an MLflow search. It is called again with `page_token` until no page is left."""
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page
