"""Makes a copy of a page's body say what a browser would show, before its content is chosen."""

from __future__ import annotations

import copy
import re
from functools import cache
from itertools import islice

from turbohtml import Comment, Element, Node, Text

from sitewalk.extract.code import mend_code
from sitewalk.extract.notation import drawn_copy, is_tex, tex_of, written
from sitewalk.extract.regions import UNSEEN, is_streamed, permalinks
from sitewalk.extract.visibility import hidden_elements, is_panel, styled_boxes

TEX = "sitewalk-tex"
"""The tag of a formula's source, which Markdown must not escape."""

_STREAMED = re.compile(r'\$R([CS])\("([\w:-]+)","([\w:-]+)"')
_CONTROLS = (
    ".MathJax_Preview",
    ".mwe-math-fallback-image-inline",
    ".viewcode-link",
    ".mw-editsection",
    "img.avatar",
)
_GONE = ", ".join((*UNSEEN, *_CONTROLS))
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_SIGNS = frozenset("¶#§↩🔗⚓\u200b\ufe0e\uf0c1 \n\t\xa0")


def mended(body: Element) -> Element:
    """Return a mended copy of the body. The shared tree is left as it is."""
    root = copy.copy(body)
    _place_streamed(root)
    _drop_hidden(root, body.parent)
    _write_notation(root)
    root.remove(_GONE)
    _drop_drawings(root)
    _drop_permalinks(root)
    _label_tabs(root)
    mend_code(root)
    return root


def _drop_hidden(root: Element, page: Node | None) -> None:
    """Drop what is hidden, but not tabs and accordions. Keep the words of styled boxes apart."""
    # A panel is known by its neighbours, so all are judged before any goes.
    for element in [each for each in hidden_elements(root, page) if not is_panel(each)]:
        element.extract()
    for element, _ in list(styled_boxes(root)):
        if element.closest("pre") is None:
            element.insert_before(Text(" "))
            element.insert_after(Text(" "))


def _place_streamed(root: Element) -> None:
    """Move the content that React sent in hidden elements into its placeholders' places."""
    if not is_streamed(root):
        return
    by_id = {element.attr("id"): element for element in root.select('[id*=":"]')}
    calls = [call for each in root.iter_elements("script") for call in _STREAMED.findall(each.text)]
    slot_of = {}
    for kind, first, second in calls:
        if kind == "S":
            slot_of[first] = second
        else:
            slot_of[second] = first
    for name, source in by_id.items():
        if not name or "S:" not in name or source.attr("hidden") is None:
            continue
        slot = by_id.get(slot_of.get(name) or name.replace("S:", "B:"))
        if slot is None or slot.parent is None or source in slot.ancestors:
            continue
        for node in _placeholder(slot):
            node.extract()
        if slot != source:
            slot.replace_with(*source.children, Text(""))
            source.extract()


def _placeholder(slot: Element) -> list[Node]:
    """Return the nodes from a slot to the comment that closes its boundary."""
    nodes: list[Node] = []
    depth = 0
    if "B:" not in (slot.attr("id") or ""):
        return nodes
    for node in slot.next_siblings:
        if isinstance(node, Comment) and node.data.startswith(("$", "/$")):
            depth += -1 if node.data == "/$" else 1
            if depth < 0:
                return nodes
        nodes.append(node)
    return []


def _write_notation(root: Element) -> None:
    for element in reversed(list(root.iter_elements(("sup", "sub", "math", "script")))):
        tag = element.tag
        if tag == "script" and not is_tex(element):
            continue
        if tag == "math" and (drawn := drawn_copy(element)):
            drawn.clear()
        if tex := tex_of(element):
            element.replace_with(Element(TEX, None, [Text(tex)]))
        elif (text := written(element)) != element.text or tag == "math":
            holder = element.select_one("a") if tag == "sup" else None
            if holder is None:
                element.replace_with(Text(text))
            else:  # a footnote's number keeps its link
                element.insert_before(Text("^"))
    # MathJax reads TeX from the text itself, which Sphinx and MkDocs mark.
    for element in root.select(".math, .arithmatex"):
        if len(element) == 1 and element.text.lstrip().startswith(("\\(", "\\[", "\\begin", "$")):
            source = " ".join(element.text.split())
            if fence := {"\\(\\)": "$", "\\[\\]": "$$"}.get(source[:2] + source[-2:]):
                source = fence + source[2:-2].strip() + fence
            element.clear()
            element.append(Element(TEX, None, [Text(source)]))


def _drop_drawings(root: Element) -> None:
    """Drop each `svg`, whose words make no sense alone, unless the page has no other words."""
    drawings = list(root.iter_elements("svg"))
    labelled = [each for each in drawings if each.text.strip()]
    if not labelled or sum(len(each.text.strip()) for each in labelled) < len(root.text.strip()):
        for drawing in labelled:
            drawing.insert_before(Text(" "))
        root.remove("svg")


def _drop_permalinks(root: Element) -> None:
    """Drop permalinks, and give each heading the name that its permalink had."""
    links = [link for link in root.select('a[href^="#"]') if _SIGNS.issuperset(link.text)]
    for link in dict.fromkeys([*links, *permalinks(root)]):
        if link.select_one("img") is None:
            parent = link.parent
            name = link.attr("id") or link.attr("name")
            if name and isinstance(parent, Element) and parent.tag in _HEADINGS:
                parent.attrs.setdefault("id", name)
            link.replace_with(Text(" " if link.text.isspace() else ""))


def _label_tabs(root: Element) -> None:
    """Move each tab's label to the top of its panel."""
    panels_in = cache(_panels)
    for strip in root.select(".tabbed-labels, [role=tablist]"):
        labels = strip.select("[role=tab]") or strip.select("label")
        panels: list[Element] = []
        for holder in islice(strip.ancestors, 2):
            panels = panels or panels_in(holder)
        if len(labels) == len(panels):
            for label, panel in zip(labels, panels, strict=True):
                if not any(panel == each for each in label.ancestors):
                    panel.insert(0, _caption(label.text))
                    panel.attrs.pop("hidden", None)
                    label.extract()
    for label in root.select(".tabbed-set > label, .sd-tab-set > label, .tab-set > label"):
        label.replace_with(_caption(label.text))


def _panels(holder: Node) -> list[Element]:
    """Return the panels in a holder, less those of tabs inside a panel."""
    found = holder.select(".tabbed-block, [role=tabpanel]")
    return [panel for panel in found if panel.parent == found[0].parent]


def _caption(text: str) -> Element:
    return Element("p", None, [Element("strong", None, [Text(" ".join(text.split()))])])
