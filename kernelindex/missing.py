"""The reply to an address that names nothing. One with a slash too many leads to the page that was meant."""

from django.http import HttpRequest, HttpResponse, HttpResponsePermanentRedirect
from django.urls import is_valid_path
from django.utils.encoding import escape_uri_path

from backplane.paging import NoSuchPage
from kernelindex.errors import error_response, not_found


def redirect_or_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, NoSuchPage):
        return error_response(request, 404, str(exception))
    if not _has_a_slash_too_many(request.path_info):
        return not_found(request, exception)
    address = escape_uri_path(request.path.rstrip("/"))
    if request.GET:
        address += f"?{request.GET.urlencode()}"
    return HttpResponsePermanentRedirect(address, preserve_request=request.method not in ("GET", "HEAD"))


def _has_a_slash_too_many(path: str) -> bool:
    if not path.endswith("/"):
        return False
    match = is_valid_path(path.rstrip("/"))
    if not match:
        return False
    # The admin matches every address under /admin/, and would put the slash back.
    return match.app_name != "admin"
