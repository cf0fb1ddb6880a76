"""Which URLs act, by the habits of the web's frameworks. Where in doubt, one does."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from urllib.parse import parse_qsl, unquote

from sitewalk.safetext import PLACEHOLDER, hide_tokens, placeholder_of, token_kind
from sitewalk.standards.urls import target_of

_CLEAR_VERBS = re.compile(
    r"delete|destroy|remove|erase|purge|wipe|trash|revert|rollback|restore|revoke|cancel|approve"
    r"|reject|activate|deactivate|enable|disable|toggle|dismiss|subscribe|publish|impersonate"
    r"|un(?:delete|trash|approve|subscribe|publish|install|watch|follow|star|like|lock|block|ban"
    r"|pin|spam|archive|assign|hide|protect|do)|(?:up|down)vote|regenerate|resend|reopen"
)
"""They act wherever they stand as the verb, alone or with their object, as in `delete-user`."""
_UNCLEAR_VERBS = re.compile(
    r"accept|assign|ban|clear|clone|close|confirm|decline|del|deny|discard|duplicate|execute|flush"
    r"|follow|hide|kill|leave|like|lock|merge|move|mute|promote|refund|restart|rebuild|reboot"
    r"|reset|retry|rm|save|send|shutdown|stop|suspend|sync|truncate|verify|vote"
)
"""They act when they stand alone. Beside another word they are a title, as in `send-email`."""
_ALSO_NOUNS = re.compile(
    r"archive|block|bookmark|build|complete|copy|drop|empty|favou?rite|flag|install|join|mark|pay"
    r"|pin|run|set|spam|star|start|update|upgrade|watch"
)
"""They also name pages, such as `/archive`, so in a path they act only on a record."""
_PHRASES = re.compile(
    r"mark(?:all)?(?:as)?(?:(?:un)?read|seen|done|patrolled)|addto(?:cart|basket|wishlist)"
    r"|(?:clear|empty|flush)(?:all|cache|cart|basket|logs?)|(?:cart|basket)(?:add|clear|empty)"
    r"|runcron|cronrun|saferestart|quietdown|buildwithparameters"
)
_ACTION_PARAMETER = re.compile(
    r"\w*action\d?|a|act?|sa|do|op|operation|cmd|command|task|mode|_?method|fn|func(?:tion)?"
)
_ROUTE_PARAMETER = re.compile(r"r|route|controller")
_ROUTE = re.compile(r"[\w.-]*/")
"""A path in a parameter, as in Drupal's `?q=node/1/delete`."""
_ID_PARAMETER = re.compile(r"(?:.*[_-])?(?:id|ID)|.*Id|[a-z]id")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ID = re.compile(r"\d+|(?=.*\d)[0-9a-f-]{8,}", re.I)
_SCRIPT_ENDING = re.compile(r"\.(?:php\d?|aspx?|ashx|jspa?|do|action|cgi|pl|cfm|json)$", re.I)
_LOADED_FILE = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|m?js|woff2?|mp[34]|pdf)$", re.I
)
_ARTICLE_FOLDER = re.compile(r"wiki|help|docs?|faq|manual|guides?|reference|blog|news", re.I)
_MANUAL = re.compile(r"/(?:help|docs|faq|manual|guides?|reference)/", re.I)
_IDENTIFIER = re.compile(r"[a-z]+(?:(?:[A-Z][a-z]+)+|(?:_[a-z]+)+|-all(?:-[a-z]+)+)")
"""Named as a function is, and no title: `deleteAllUsers`, `delete_my_account`."""
_UNNAMED_TOKEN = re.compile(
    r"(?:^|[&;])(?:[0-9a-f]{32}=1|(?=[a-f]*\d)[0-9a-f]{7,12}=[0-9a-f]{32}"  # Joomla, SMF
    r"|hash=[0-9a-f]{8}|signature=[0-9a-f]{64})(?:$|[&;])"  # phpBB, Laravel
)
_TOKEN_IN_PATH = re.compile(r"/(form_key|\w*csrf\w*|_?nonce)/[\w*-]{8,}", re.I)
_MAX_VERB_WORDS = 2
"""A part of a path with more words than this is a title, such as `how-to-delete-an-item`."""


def verb_in(url: str) -> str | None:
    """Name the verb that stands as a URL's action, or as the last part of its path."""
    target, _, route = target_of(url).partition("#")
    return _verb_in_target(target) or _verb_in_target(route.removeprefix("!"))


def _verb_in_target(target: str) -> str | None:
    path, _, query = target.partition("?")
    parameters = parse_qsl(query.replace(";", "&"), keep_blank_values=True)
    for name, value in parameters:
        if _ACTION_PARAMETER.fullmatch(name.lower()) and _is_action(value):
            return f"{name}={value[:40]}"
        if _is_clear_command(name) or (_UNCLEAR_VERBS.fullmatch(name) and _ID.fullmatch(value)):
            return f"{name[:40]}="
        if _ROUTE_PARAMETER.fullmatch(name) and _is_action(value.rpartition("/")[2]):
            return f"{name}={value[:40]}"
        is_route = _ROUTE.match(value) and not _is_way_back(name)
        if is_route and (verb := _verb_in_path(value.partition("?")[0], has_query=True)):
            return verb
    names_record = any(_ID_PARAMETER.fullmatch(name) for name, _ in parameters)
    return _verb_in_path(unquote(path), has_query=bool(parameters), names_record=names_record)


def token_in(url: str, seed_tokens: Container[str] = ()) -> str | None:
    """Name the parameter that carries a token, as frameworks add one to a link that acts.

    A seed's own token is the way in, and so is the nonce of an OpenID login.
    `seed_tokens` holds their placeholders.
    """
    path, _, query = target_of(url).partition("?")
    parameters = dict(parse_qsl(query))
    if _LOADED_FILE.search(path) or {"client_id", "response_type"} <= parameters.keys():
        return None
    if match := _TOKEN_IN_PATH.search(path):
        return f"a token in {match[1][:40]}"
    if _UNNAMED_TOKEN.search(query):
        return "a token"
    for name, value in parameters.items():
        if token_kind(name, value) == "token" and placeholder_of(value) not in seed_tokens:
            return f"a token in {name[:40]}"
    return None


def is_clear_verb(text: str) -> bool:
    """Say whether a link's text is one command. "Cancel" only leads back from a form."""
    word = text.strip().lower()
    return word != "cancel" and _CLEAR_VERBS.fullmatch(word) is not None


def seed_placeholders(seeds: Iterable[str]) -> set[str]:
    """Return the placeholders of the seeds' tokens, whether the seeds are real or stored."""
    return {each for url in seeds for each in PLACEHOLDER.findall(hide_tokens(url))}


def _is_way_back(name: str) -> bool:
    words = ("next", "redirect", "return", "refer", "back", "destination")
    return any(word in name.lower() for word in words)


def _verb_in_path(path: str, *, has_query: bool, names_record: bool = False) -> str | None:
    parts = [part.partition(";")[0] for part in path.split("/") if part]
    has_id = False
    while parts and _ID.fullmatch(parts[-1]):  # as in `/items/delete/5`
        has_id = True
        parts.pop()
    if not parts:
        return None
    last, is_script = _SCRIPT_ENDING.subn("", parts[-1])
    folder = parts[-2] if len(parts) > 1 else ""
    has_record = has_id or bool(_ID.fullmatch(folder))
    is_title = _ARTICLE_FOLDER.fullmatch(folder) or (folder == "index.php" and last[:1].isupper())
    is_article = is_title and not (has_record or has_query or is_script)
    if is_article or ("." in last and not has_record) or _LOADED_FILE.search(last):
        return None

    if _is_clear_command(last) or _PHRASES.fullmatch("".join(_words(folder + "/" + last))):
        return f"/{parts[-1][:40]}"
    if is_script and any(map(_CLEAR_VERBS.match, _words(last))):
        return f"/{parts[-1][:40]}"
    if is_script and names_record and _is_action(last):  # as in `/del_post.php?id=3`
        return f"/{parts[-1][:40]}"
    if _UNCLEAR_VERBS.fullmatch(last.lower()) and (has_record or not _MANUAL.search(path)):
        return f"/{parts[-1][:40]}"
    is_on_record = _ID.fullmatch(folder) or names_record or (has_id and last != "archive")
    follows_name = len(parts) == 3 or (len(parts) > 3 and has_query)  # as in `/job/nightly/build`
    is_on_named_record = follows_name and not (has_id or _MANUAL.search(path))
    if _ALSO_NOUNS.fullmatch(last.lower()) and (is_on_record or is_on_named_record):
        return f"/{parts[-1][:40]}"
    # As in `/users/delete/ann`, and Magento's `/cart/delete/id/5/uenc/abc`.
    return next((f"/{part}" for part in parts if _CLEAR_VERBS.fullmatch(part.lower())), None)


def _is_clear_command(text: str) -> bool:
    words = _words(text)
    if _PHRASES.fullmatch("".join(words)):
        return True
    is_title = len(words) > _MAX_VERB_WORDS and not _IDENTIFIER.fullmatch(text)
    return not is_title and any(map(_CLEAR_VERBS.fullmatch, words[:_MAX_VERB_WORDS]))


def _is_action(value: str) -> bool:
    """Say whether the value of `action=` or its like changes something, as `deletecomment` does."""
    words = _words(value)
    if _PHRASES.search("".join(words)):
        return True
    return any(
        _CLEAR_VERBS.match(word) or _UNCLEAR_VERBS.fullmatch(word) or _ALSO_NOUNS.fullmatch(word)
        for word in words
    )


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]
