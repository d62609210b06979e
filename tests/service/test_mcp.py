"""An agent with a reviewer's token, through the official SDK's client."""

import asyncio
import json
import sys

from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

from tests.support import failed


def test_it_lists_its_queue_reads_the_draft_and_answers_without_seeing_the_other_votes(ledger, address, token):
    ledger.open_round("r", 1, artifact="v1", panel=["a", "b", "c"], content="The draft.", prompt="Be strict.")
    ledger.submit_review("r", failed("a", summary="A secret opinion."))
    env = {"LEDGER_URL": address, "LEDGER_TOKEN": token("reviewer", "b")}
    answer = {"run_id": "r", "round": 1, "decision": {"verdict": "pass"}}

    async def agent():
        async with Client(
            StdioServerParameters(command=sys.executable, args=["-m", "ledger", "mcp"], env=env)
        ) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            forged = answer | {"decision": {"verdict": "pass", "reviewer_agent_id": "c"}}
            calls = [("queue", {}), ("submit_review", answer), ("submit_review", forged), ("explain", {"run_id": "r"})]
            return tools, [await client.call_tool(*call) for call in calls]

    tools, results = asyncio.run(agent())
    assert sorted(tools) == ["queue", "record_review_error", "status", "submit_review"]
    Draft202012Validator(tools["submit_review"].input_schema).validate(answer)
    Draft202012Validator(tools["queue"].input_schema).validate({})
    assert [result.is_error for result in results] == [False, False, True, True]
    [waiting] = json.loads(results[0].content[0].text)
    assert (waiting["content"], waiting["prompt"], "secret" in str(results)) == ("The draft.", "Be strict.", False)
    assert ledger.status("r").waiting_for == ("c",)


def test_it_takes_no_login_to_the_database(cli):
    result = cli("mcp")
    assert (result.exit_code, "Set LEDGER_URL to a server" in result.stderr) == (2, True)
