"""How a consumer's open files are shared out, so that no number of hosts can use them all up."""

from __future__ import annotations

from contextlib import suppress

_ENOUGH = 10_240
"""macOS allows no more, whatever its hard limit says."""
_ON_WINDOWS = 500
"""Its `select` takes 512 sockets."""
_SPARE = 32
"""For the interpreter and for a handler."""
_MOST_IDLE = 256


def raise_limit() -> None:
    """For our own processes only: the caller's may rely on its limit."""
    with suppress(ImportError, OSError, ValueError):
        import resource

        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (_limit(), hard))


def most_idle() -> int:
    """Connections that one consumer keeps open for later."""
    return min(_MOST_IDLE, _limit() // 4)


def most_fetches() -> int:
    """Fetches at once in one consumer. Each may try an IPv4 and an IPv6 address together."""
    return max(1, (_limit() - most_idle() - _SPARE) // 2)


def _limit() -> int:
    """What a consumer has once it has raised its limit."""
    try:
        import resource
    except ImportError:
        return _ON_WINDOWS
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (_ENOUGH if each == resource.RLIM_INFINITY else each for each in limits)
    return max(soft, min(hard, _ENOUGH))
