"""A bot's models, in the order in which they are tried."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from arklex_search.config.bot import BotConfig, ModelConfig
from arklex_search.errors import UsageError
from arklex_search.files import Place, locate
from arklex_search.models.model import Model
from arklex_search.models.vendors import EXTRACTIVE, configured_model, default_model

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


@dataclass
class Models:
    """The main model and its fallbacks. With none, answers are extractive."""

    chain: list[Model] = field(default_factory=list)
    cheap: list[Model] = field(default_factory=list)
    reviewers: list[Model] = field(default_factory=list)

    @classmethod
    def from_config(cls, config: BotConfig, llm: "BaseChatModel | None" = None) -> "Models":
        """The models that `config` names, with `llm` in place of its main one if given."""

        def named(model: ModelConfig | None, *place: str | int) -> list[Model]:
            return _configured(model, config, place) if model else []

        if llm is None:
            chain = named(config.model or default_model(config.environment), "model")
        else:
            name = getattr(llm, "model_name", None) or getattr(llm, "model", None)
            chain = [Model(name if isinstance(name, str) else type(llm).__name__, lambda: llm)]
        for position, fallback in enumerate(config.fallback_models):
            chain += named(fallback, "fallback_models", position)
        reviewers = chain if getattr(llm, "can_review", True) else []
        if config.review_model:
            reviewers = named(config.review_model, "review_model")
        return cls(chain, named(config.planner_model, "planner_model"), reviewers)

    @property
    def llm(self) -> "BaseChatModel | None":
        return self.chain[0].llm if self.chain else None

    @property
    def planner(self) -> Model | None:
        """The model to plan with. Planning can do without, so it skips one that just failed."""
        return next((model for model in self.cheap + self.chain if not model.breaker.cause), None)

    def load(self) -> None:
        """Import and build every client, which is too slow to do on the event loop."""
        for model in self.cheap + self.chain + self.reviewers:
            _ = model.llm

    async def close(self) -> None:
        for model in self.cheap + self.chain + self.reviewers:
            await model.close()


def _configured(model: ModelConfig, config: BotConfig, place: Place) -> list[Model]:
    if model.name.lower() in (EXTRACTIVE, "none"):
        return []
    try:
        return [configured_model(model, config.environment)]
    except UsageError as error:
        raise UsageError(f"{locate(config.path, place)}: {error}") from None
