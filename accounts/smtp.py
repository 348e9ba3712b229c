"""Django's SMTP backend, able to tell a server that is down from one that has a message and is slow to say so."""

import smtplib
from typing import Any

from django.core.mail.backends import smtp


class Unanswered(smtplib.SMTPServerDisconnected):
    """The server was given the whole message, and then said nothing in time or hung up."""

    @property
    def timed_out(self) -> bool:
        return isinstance(self.__cause__, TimeoutError)


class _Client(smtplib.SMTP):
    """Remembers what it sent last, to know which step the server failed to answer."""

    _sent_last = b""

    def send(self, s: Any) -> None:
        super().send(s)
        self._sent_last = s

    def getreply(self) -> tuple[int, bytes]:
        try:
            return super().getreply()
        except smtplib.SMTPServerDisconnected as error:
            # Commands are text. Only a message is sent as bytes.
            if self._sent_last and isinstance(self._sent_last, bytes):
                raise Unanswered(str(error)) from error.__context__
            raise


class _SecureClient(_Client, smtplib.SMTP_SSL):
    pass


class EmailBackend(smtp.EmailBackend):
    @property
    def connection_class(self) -> Any:
        return _SecureClient if self.use_ssl else _Client
