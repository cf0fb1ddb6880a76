"""The SDK's real client, against `sitewalk mcp` in a process of its own, for plain tests."""

import json
import os
from contextlib import contextmanager

import pytest

from tests.support.commands import command

mcp = pytest.importorskip("mcp", reason="needs the mcp extra")
from anyio.from_thread import start_blocking_portal  # noqa: E402


class Assistant:
    """`assistant("crawl", url=...)` gives the result, and `assistant.error(...)` the refusal."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def __call__(self, tool, **arguments):
        return self.value(self.begin(tool, arguments).result())

    def error(self, tool, **arguments):
        reply = self.begin(tool, arguments).result()
        assert reply.is_error, reply.content
        return json.loads(reply.content[0].text)["error"]

    def begin(self, tool, arguments, **options):
        """A future, which can be cancelled."""
        return self.portal.start_task_soon(
            lambda: self.client.call_tool(tool, arguments, **options)
        )

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    @staticmethod
    def value(reply):
        (block,) = reply.content
        assert not reply.is_error, block.text
        value = json.loads(block.text)
        assert reply.structured_content == (value if isinstance(value, dict) else {"result": value})
        return value


@contextmanager
def connected(server, mode="auto"):
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(mcp.Client(server, mode=mode)) as client,
    ):
        yield Assistant(portal, client)


def over_stdio(folder, *flags, mode="auto", **variables):
    program, *args = command("mcp", "--dir", folder, *flags)
    variables.update({name: os.environ[name] for name in ("TMPDIR",) if name in os.environ})
    return connected(mcp.StdioServerParameters(command=program, args=args, env=variables), mode)
