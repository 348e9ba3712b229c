"""A cache of anonymous pages in each process. A cached page passes through no middleware that comes after this.

A page is kept only if its view is `@cacheable`, and is served only while the stamps that it was drawn under are
still those in the database. So no process ever has to tell another to forget a page.
"""

import gzip
import hashlib
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.gzip import GZipMiddleware

from backplane.stamps import read_stamps, stamps_of

MOST_BYTES = 10 * 2**20
LARGEST_PAGE = 2**20
_BYTES_OF_BOOKKEEPING = 2048
_SECONDS_A_DAY = 24 * 3600

type Key = tuple[object, ...]


@dataclass(frozen=True, slots=True)
class CachedPage:
    stamps: dict[str, int]
    headers: dict[str, str]
    gzipped: bytes
    size: int

    def is_current(self) -> bool:
        return read_stamps(*self.stamps) == self.stamps

    def reply(self, request: HttpRequest) -> HttpResponse:
        if self.headers["ETag"] in request.META.get("HTTP_IF_NONE_MATCH", ""):
            return HttpResponse(status=304, headers=self.headers)
        if "gzip" in request.META.get("HTTP_ACCEPT_ENCODING", ""):
            response = HttpResponse(self.gzipped, headers=self.headers)
            response["Content-Encoding"] = "gzip"
        else:
            response = HttpResponse(gzip.decompress(self.gzipped), headers=self.headers)
        response["Content-Length"] = len(response.content)
        return response


class PageCache:
    """The most recently used pages, up to `MOST_BYTES`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        self._pages: OrderedDict[Key, CachedPage] = OrderedDict()
        self.size = 0

    def get(self, key: Key) -> CachedPage | None:
        with self._lock:
            page = self._pages.get(key)
            if page:
                self._pages.move_to_end(key)
            return page

    def put(self, key: Key, page: CachedPage) -> None:
        with self._lock:
            replaced = self._pages.pop(key, None)
            if replaced:
                self.size -= replaced.size
            self._pages[key] = page
            self.size += page.size
            while self.size > MOST_BYTES:
                _, least_recent = self._pages.popitem(last=False)
                self.size -= least_recent.size


pages = PageCache()


class PageCacheMiddleware:
    """It also compresses the replies that it does not keep."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response
        self.compress = GZipMiddleware(get_response).process_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        key = _key(request)
        page = pages.get(key) if key else None
        if page and page.is_current():
            return page.reply(request)

        response = self.get_response(request)
        if not isinstance(response, HttpResponse):
            # Files and other streams go out as they are.
            return response
        stamps = stamps_of(request)
        if key and stamps and _can_be_kept(response):
            page = _cached_page(response, key, stamps)
            pages.put(key, page)
            return page.reply(request)
        response.setdefault("Cache-Control", "private, no-cache")
        return self.compress(request, response)


def _key(request: HttpRequest) -> Key | None:
    """All that an anonymous page may depend on, or None for a request whose reply is for its sender alone."""
    meta = request.META
    if request.method != "GET" or "HTTP_AUTHORIZATION" in meta:
        return None
    cookies = meta.get("HTTP_COOKIE", "")
    if settings.SESSION_COOKIE_NAME in cookies or "messages" in cookies:
        return None
    # Pages state the access date and how stale a run is.
    day = time.time() // _SECONDS_A_DAY
    return (
        request.path,
        day,
        meta.get("QUERY_STRING"),
        meta.get("HTTP_HOST"),
        meta.get("HTTP_X_FORWARDED_PROTO"),
        meta.get("HTTP_HX_REQUEST"),
    )


def _can_be_kept(response: HttpResponse) -> bool:
    return response.status_code == 200 and not response.cookies and len(response.content) <= LARGEST_PAGE


def _cached_page(response: HttpResponse, key: Key, stamps: dict[str, int]) -> CachedPage:
    # With no time in the gzip header, every process gives the same page the same ETag.
    gzipped = gzip.compress(response.content, compresslevel=3, mtime=0)
    digest = hashlib.sha256(gzipped).hexdigest()
    del response["Content-Length"]
    headers = {
        **response.headers,
        "ETag": f'W/"{digest[:32]}"',
        "Cache-Control": "no-cache",
        "Vary": "Accept-Encoding, Cookie, HX-Request",
    }
    size = len(gzipped) + len(str(key)) + _BYTES_OF_BOOKKEEPING
    return CachedPage(stamps, headers, gzipped, size)
