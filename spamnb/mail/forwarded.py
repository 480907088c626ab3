"""Mail that was forwarded as attachments."""

from collections.abc import Iterator

from spamnb.mail.mime import Part, parse


def attached_messages(raw: bytes) -> list[bytes]:
    """The messages attached to this one, each whole, with whatever is attached to them in turn."""
    return [inner for inner in _attached(parse(raw).root) if inner.strip()]


def _attached(part: Part) -> Iterator[bytes]:
    is_message = part.media_type in (b"message/rfc822", b"message/global")
    if is_message or part.file_name.lower().endswith(b".eml"):
        yield part.content()
    else:
        for child in part.parts:
            yield from _attached(child)
