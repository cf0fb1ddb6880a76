"""Word, PowerPoint and Excel files, and their OpenDocument kin, as HTML. It runs in a child."""

from __future__ import annotations

import anydoc

from sitewalk.errors import Unread
from sitewalk.extract.commonmark import to_html


def convert(body: bytes, max_text: int) -> tuple[str, None]:
    """Return a file's HTML. Its format is told from its bytes, since servers mix the types up."""
    try:
        markdown = anydoc.to_markdown_bytes(body, ocr="reject")  # the other choice uploads it
    except anydoc.EncryptedError:
        raise Unread("encrypted", "it needs a password") from None
    except anydoc.ResourceLimitError as error:
        raise Unread("too_complex", str(error)) from None
    except anydoc.ConvertError as error:
        raise Unread("damaged", str(error)) from None
    if len(markdown) > max_text:
        raise Unread("too_complex", f"it has over {max_text:,} characters")
    return to_html(markdown), None
