"""What a failure looks like: JSON to a program, and a page to a person."""

from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from ledger.addresses import address
from ledger.errors import (
    Conflict,
    DatabaseError,
    EventsLost,
    Forbidden,
    InvalidInput,
    LedgerError,
    NotCleared,
    Unauthorized,
    Unavailable,
    UnknownRun,
    WrongRound,
)
from ledger.web.site import page

_STATUSES = (
    (Unauthorized, 401),
    (Forbidden, 403),
    (UnknownRun, 404),
    ((Conflict, WrongRound, EventsLost, NotCleared), 409),
    (InvalidInput, 422),
    (DatabaseError, 503),
)
_OUTAGE = "The ledger's database cannot be reached. The server keeps trying, so try again in a moment."


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def _message(error: Exception) -> str:
    if isinstance(error, Unavailable):  # Its cause names hosts and logins, and goes to the log.
        return _OUTAGE + " What you sent may have been recorded." * error.may_have_written
    if isinstance(error, HTTPException):
        return error.detail
    return str(error) if isinstance(error, LedgerError) else "Something went wrong here. The server's log says what."


async def failed(request: Request, error: Exception) -> Response:
    status, message = status_of(error), _message(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, Unavailable):
        headers["Retry-After"] = "5"
    if request.url.path.startswith(("/api/", "/openapi.json")):
        public = (kind.__name__ for kind in type(error).__mro__ if kind.__module__ == LedgerError.__module__)
        kind = next(public, HTTPStatus(status).phrase.replace(" ", ""))
        body: dict[str, object] = {"error": kind, "message": message}
        if isinstance(error, NotCleared):
            body["reasons"] = error.reasons
        if isinstance(error, Unavailable):
            body |= {"may_have_written": error.may_have_written, "safe_to_repeat": error.safe_to_repeat}
        return JSONResponse(body, status, headers)
    if status == 401 and request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        wanted = request.url.path + f"?{request.url.query}" * bool(request.url.query)
        return RedirectResponse(address("sign-in", next=wanted if wanted != "/" else None), 303)
    typed = getattr(request.state, "typed", "")
    response = page(
        request, "failure.html", status, code=status, title=HTTPStatus(status).phrase, message=message, typed=typed
    )
    response.headers.update(headers)
    return response
