"""The official Python client, against the demo gateway.

CLIENT_CONFIG names a file that holds the config which `tallygate demo --serve` prints.
MCP_URL and MCP_TOKEN reach the same gateway over HTTP.
"""

import json
import os
import unittest
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

HERE = Path(__file__).parent
CONFIG = json.loads(Path(os.environ["CLIENT_CONFIG"]).read_text(encoding="utf-8"))
METRICS = json.loads((HERE / "get_metrics.json").read_text(encoding="utf-8"))
TOOLS = sorted(path.stem for path in (HERE / "../../queries").glob("*.sql"))


class PythonClient(unittest.IsolatedAsyncioTestCase):
    async def both_ways(self, mode: str, revision: str) -> None:
        stdio = StdioServerParameters(**CONFIG["mcpServers"]["tallygate"], cwd="/")
        headers = {"Authorization": f"Bearer {os.environ['MCP_TOKEN']}"}
        async with httpx2.AsyncClient(headers=headers) as web:
            http = streamable_http_client(os.environ["MCP_URL"], http_client=web)
            for server in (stdio, http):
                await self.exercise(Client(server, mode=mode, read_timeout_seconds=30), revision)

    async def exercise(self, client: Client, revision: str) -> None:
        async with client:
            self.assertEqual(client.protocol_version, revision)
            listing = await client.list_tools()
            self.assertEqual(sorted(tool.name for tool in listing.tools), TOOLS)

            result = await client.call_tool("get_metrics", METRICS["arguments"])
            self.assertEqual(result.structured_content, METRICS["result"])
            (block,) = result.content
            assert isinstance(block, TextContent)
            self.assertEqual(json.loads(block.text), METRICS["result"])

            # The client holds each result to its output schema, in which this value is an object.
            incomes = await client.call_tool("income_by_segment", {})
            income = incomes.structured_content["rows"][0]["income"]
            self.assertEqual(list(income), ["about", "margin"])

            refusal = await client.call_tool("get_metrics", {})
            self.assertTrue(refusal.is_error)

    async def test_with_a_handshake(self) -> None:
        await self.both_ways("legacy", "2025-11-25")

    async def test_without_a_handshake(self) -> None:
        await self.both_ways("auto", "2026-07-28")
