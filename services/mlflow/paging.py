"""Reading all pages of a search in MLflow or Prefect."""

from collections.abc import Callable, Iterator
from typing import Any


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    """Yield each item of an MLflow search. It is called again with `page_token` until no page is left."""
    page = search()
    yield from page
    while page.token:
        page = search(page_token=page.token)
        yield from page


def every_offset(search: Callable[..., list[Any]]) -> list[Any]:
    """All items of a Prefect search. It is called with a growing `offset` until it finds nothing."""
    items: list[Any] = []
    while page := search(offset=len(items)):
        items += page
    return items
