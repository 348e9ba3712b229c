"""A queued mail as the message that is sent."""

import email.message
import email.policy
from email.headerregistry import HeaderRegistry, UnstructuredHeader
from typing import Any

from django.core.mail import EmailMessage

from accounts.models import Mail

# The limit of RFC 5322. Python's own is 78.
_LONGEST_LINE = 998


def message_for(mail: Mail) -> EmailMessage:
    body = mail.body
    headers = {"Auto-Submitted": "auto-generated"}
    if mail.unsubscribe_url:
        body += f"\n\n-- \nStop mail like this: {mail.unsubscribe_url}"
        headers["List-Unsubscribe"] = f"<{mail.unsubscribe_url}>"
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    return _Message(f"[KernelIndex] {mail.subject}", body, to=[mail.address], headers=headers)


class _UnfoldedHeader(UnstructuredHeader):
    def fold(self, *, policy: Any) -> str:
        one_line = policy.clone(max_line_length=None)
        return super().fold(policy=one_line)  # type: ignore[misc,no-any-return]


class _Message(EmailMessage):
    """Python would break a long link by encoding it.

    In a header, mail programs then find no link to unsubscribe by. In the body, a link that is printed in the terminal
    cannot be opened.
    """

    def message(self, *, policy: Any = email.policy.default) -> email.message.EmailMessage:
        header_types = HeaderRegistry()
        header_types.map_to_type("List-Unsubscribe", _UnfoldedHeader)  # type: ignore[arg-type]
        policy = policy.clone(header_factory=header_types)
        # The body is encoded now. The headers are folded as the message is sent, at the usual length.
        message = super().message(policy=policy.clone(max_line_length=_LONGEST_LINE))
        message.policy = policy
        return message
