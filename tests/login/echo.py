"""pyarrow middleware that sends a response's header back, as a cookie jar does."""

from pyarrow import flight


class Echo(flight.ClientMiddlewareFactory):  # type: ignore[misc]
    def __init__(self, received: str, sent: str) -> None:
        self.received, self.sent = received, sent
        self.kept: dict[str, str] = {}

    def start_call(self, info: object) -> "_Call":
        return _Call(self)


class _Call(flight.ClientMiddleware):  # type: ignore[misc]
    def __init__(self, echo: Echo) -> None:
        self._echo = echo

    def sending_headers(self) -> dict[str, str]:
        return self._echo.kept

    def received_headers(self, headers: dict[str, list[str]]) -> None:
        for value in headers.get(self._echo.received, []):
            self._echo.kept[self._echo.sent] = value
