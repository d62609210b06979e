"""A swarm whose peers review over WebSocket, and whose orchestrator keeps no review logic of its own.

    python examples/swarm.py [URL]

The orchestrator holds no state but the ledger, so it can be killed at any point and started again. Peers send
each answer until it is acknowledged, and may send it twice.
"""

import asyncio
import json
import os
import sys
import tempfile
from typing import Any

from websockets.asyncio.client import connect
from websockets.asyncio.server import ServerConnection, serve

from ledger import AsyncLedger, LedgerError, Policy, ReviewDecision, Step, UnreadableAnswer

TASKS = {"schema": "architect", "api": "coder", "tests": "tester", "docs": "writer"}
PEERS = ["peer-1", "peer-2", "peer-3"]
RUNS = ["clean", "one-rework", "stubborn", "garbled"]

# What the scripted peers answer, by run, round and peer. Everything else is a pass.
SCRIPT: dict[tuple[str, int, str], dict[str, Any]] = {
    ("one-rework", 1, "peer-2"): {
        "verdict": "FAIL",
        "affected_tasks": ["api", "tests"],
        "summary": "Bug: crash on null",
    },
    **{
        ("stubborn", n, "peer-3"): {"approved": False, "affected_tasks": ["docs"], "summary": "README typo"}
        for n in (1, 2, 3)
    },
    ("garbled", 1, "peer-1"): {"verdict": "PASS or FAIL"},
}


class Orchestrator:
    def __init__(self, ledger: AsyncLedger) -> None:
        self.ledger = ledger

    async def advance(self, step: Step) -> Step:
        """Do whatever the run's status asks for. Every call here is safe to repeat."""
        while step.status == "rework":
            for rework in step.reworks:
                print(f"{step.run_id}: reopening {rework.target_task_id} ({rework.root_cause})", file=sys.stderr)
            step = await self.start_round(step.run_id, step.round + 1)
        return step

    async def start_round(self, run_id: str, round: int) -> Step:
        return await self.ledger.open_round(run_id, round, artifact=f"{run_id}@v{round}", panel=PEERS)

    async def start(self, run_id: str) -> None:
        await self.ledger.open_run(run_id, tasks=TASKS, policy=Policy(max_review_cycles=2))
        await self.advance(await self.start_round(run_id, 1))

    async def record(self, peer: str, message: dict[str, Any]) -> Step:
        run_id, round = message["run_id"], message["round"]
        try:
            # Identity comes from the connection, never from the message.
            decision = ReviewDecision.parse(message, reviewer_agent_id=peer)
        except UnreadableAnswer as error:
            return await self.ledger.record_review_error(run_id, peer, error, round=round)
        return await self.ledger.submit_review(run_id, decision, round=round)

    async def handle(self, socket: ServerConnection) -> None:
        peer = str(await socket.recv())  # A real server would authenticate here.
        async for text in socket:
            message = json.loads(text)
            try:
                if message["type"] == "review_decision":
                    step = await self.advance(await self.record(peer, message))
                else:
                    step = await self.advance(await self.ledger.status(message["run_id"]))
                await socket.send(json.dumps({"status": step.status, "round": step.round}))
            except LedgerError as error:
                await socket.send(json.dumps({"error": str(error)}))


async def peer(name: str, port: int) -> None:
    """Review every round of every run from the start, as a peer that lost its place would."""
    async with connect(f"ws://127.0.0.1:{port}", proxy=None) as socket:
        await socket.send(name)

        async def ask(message: dict[str, Any]) -> Any:
            await socket.send(json.dumps(message))
            return json.loads(await socket.recv())

        for run_id in RUNS:
            round = 1
            while True:
                answer = SCRIPT.get((run_id, round, name), {"verdict": "pass", "confidence": "90%"})
                reply = await ask({"type": "review_decision", "run_id": run_id, "round": round, **answer})
                print(f"{run_id}: {name} answered round {round}", file=sys.stderr)
                while (reply["status"], reply["round"]) == ("reviewing", round):
                    await asyncio.sleep(0.01)
                    reply = await ask({"type": "status", "run_id": run_id})
                if reply["round"] == round:
                    break
                round += 1


async def main(ledger: AsyncLedger) -> None:
    async with ledger:
        orchestrator = Orchestrator(ledger)
        for run_id in RUNS:
            await orchestrator.start(run_id)
        async with serve(orchestrator.handle, "127.0.0.1", 0) as server:
            port = next(iter(server.sockets)).getsockname()[1]
            await asyncio.gather(*(peer(name, port) for name in PEERS))
        for run_id in RUNS:
            step = await ledger.status(run_id)
            outcome = f"{step.status} ({step.reason})" if step.reason else step.status
            print(f"{run_id}: {outcome}, {step.rework_count} reworks, reward term {step.reward_term:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o711)  # As root, PostgreSQL runs under another account.
        asyncio.run(main(AsyncLedger(sys.argv[1]) if sys.argv[1:] else AsyncLedger.local(folder)))
