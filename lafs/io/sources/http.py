"""Downloading one file over HTTP or HTTPS."""

import string
from typing import IO, Any
from urllib.parse import quote

MAX_SILENCE_SECONDS = 300  # A download that keeps moving may take any time.


def is_http(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def open_http(url: str) -> IO[bytes]:
    """Return the response to one GET request as a stream. The proxy variables are obeyed."""
    from fsspec.implementations.http import HTTPFileSystem

    system = HTTPFileSystem(encoded=True, get_client=_new_session, skip_instance_cache=True)
    # A block size of 0 streams. With any size given, fsspec does not ask for it first, which would
    # use up a one-time link and report each failure as a missing file.
    return system.open(_as_sent(url), block_size=0, size=1)


def _as_sent(url: str) -> str:
    """Escape only what a request cannot hold, since a signature covers a URL's exact bytes.

    >>> _as_sent("https://host/my file.csv?sig=a%2Fb%3d~")
    'https://host/my%20file.csv?sig=a%2Fb%3d~'
    """
    return quote(url, safe=string.punctuation)


async def _new_session(**configured: Any) -> Any:
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=None, connect=MAX_SILENCE_SECONDS, sock_read=MAX_SILENCE_SECONDS)
    defaults: dict[str, Any] = {"timeout": timeout, "trust_env": True, "requote_redirect_url": False}
    return aiohttp.ClientSession(**(defaults | configured))
