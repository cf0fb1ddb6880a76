"""The flat tree: shadow roots and `srcdoc` frames put in the places where a browser shows them."""

from __future__ import annotations

import turbohtml
from turbohtml import Element, Node

_MAX_FRAME_DEPTH = 3


def flatten(tree: Node, depth: int = 0) -> None:
    """Change a tree whose declarative shadow roots were parsed as plain templates."""
    for template in tree.select("template"):
        if (template.attr("shadowrootmode") or "").lower() in ("open", "closed"):
            _attach_shadow(template)
    if depth == _MAX_FRAME_DEPTH:
        return
    for frame in tree.select("iframe"):
        if source := frame.attr("srcdoc"):
            frame.insert_after(_frame_content(frame, source, depth))


def _attach_shadow(template: Element) -> None:
    """Put a shadow root in its host, and the host's children in their slots."""
    host = template.parent
    if not isinstance(host, Element) or host.closest("template"):
        return
    slots: dict[str, Element] = {}
    for slot in template.select("slot"):
        if slot.closest("template") == template:
            slots.setdefault(slot.attr("name") or "", slot)
    assigned: dict[str, list[Node]] = {}
    for child in host.children:
        if child != template and not isinstance(child, turbohtml.Comment):
            name = child.attr("slot") if isinstance(child, Element) else None
            assigned.setdefault(name or "", []).append(child)

    unslotted = Element("span", {"style": "display:none"})  # its links still count
    for name, nodes in assigned.items():
        holder = slots.get(name, unslotted)
        if holder != unslotted:
            holder.clear()
        holder.extend(nodes)
    _confine_styles(template)
    template.replace_with(*_content_of(template), unslotted)


def _content_of(template: Element) -> list[Node]:
    """Return a template's nodes, which the parser keeps in a fragment."""
    return [node for fragment in template.children for node in fragment.children]


def _frame_content(frame: Element, source: str, depth: int) -> Element:
    inner = turbohtml.parse(source, allow_declarative_shadow_roots=False, positions=False)
    flatten(inner, depth + 1)
    inner.remove("title, meta, base, link:not([rel~=stylesheet i])")
    _confine_styles(inner)
    looks = {name: frame.attr(name) for name in ("hidden", "style")}
    content = Element("div", {name: value for name, value in looks.items() if value is not None})
    for part in inner.select("head, body"):
        content.extend(list(part.children))
    return content


def _confine_styles(inner: Node) -> None:
    """Keep an inner tree's rules from hiding parts of the page around it."""
    for style in inner.select("style"):
        style.attrs["media"] = "not all"
