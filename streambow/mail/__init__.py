"""Raw mail to its subject and visible body, and mbox files to raw mail."""

from streambow.mail.limits import MAX_DEPTH, MAX_PARTS, MAX_SIZE
from streambow.mail.message import Mail, MailOptions, looks_like_mail, parse

__all__ = ["MAX_DEPTH", "MAX_PARTS", "MAX_SIZE", "Mail", "MailOptions", "looks_like_mail", "parse"]
