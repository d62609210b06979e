"""A reviewer that is a model, through pydantic-ai."""

import pydantic_ai
from pydantic_ai import Agent
from pydantic_ai.exceptions import UserError

from ledger.changes.commands import without_secrets
from ledger.changes.prompt import question
from ledger.errors import InvalidInput
from ledger.loop.callbacks import Brief
from ledger.protocol.models.answers import ReviewAnswer
from ledger.protocol.models.reviews import ReviewDecision

pydantic_ai.BANNER_ENABLED = False


class ModelReviewer:
    def __init__(self, seat: str, model: str) -> None:
        self._seat = seat
        if ":" not in model:
            raise InvalidInput(f"The model {model!r} should be PROVIDER:NAME, as in anthropic:claude-sonnet-5-6.")
        try:
            self._agent = Agent(model, output_type=ReviewAnswer)
        except (UserError, ValueError, ImportError) as error:
            raise InvalidInput(f"The model {model!r} cannot be used: {error}") from None

    async def review(self, brief: Brief) -> ReviewDecision:
        try:
            result = await self._agent.run(question(brief), instructions=brief.prompt)
        except Exception as error:
            if (said := without_secrets(str(error))) != str(error):
                raise RuntimeError(said) from None
            raise
        cost = result.usage.cost
        return ReviewDecision.parse(result, self._seat, cost=None if cost is None else float(cost))
