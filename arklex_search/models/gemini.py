"""ChatGoogleGenerativeAI that gives tool calls and their results their ids back."""

import re
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI as StockChatGoogle

_INVENTED = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")  # by the client, if none came


class ChatGoogleGenerativeAI(StockChatGoogle):
    def _prepare_request(self, messages: list[BaseMessage], **options: Any) -> dict[str, Any]:
        request = super()._prepare_request(messages, **options)
        parts = [part for content in request["contents"] for part in content.parts or ()]
        ids = [call["id"] for m in messages if isinstance(m, AIMessage) for call in m.tool_calls]
        ids += [message.tool_call_id for message in messages if isinstance(message, ToolMessage)]
        sent = [part.function_call for part in parts if part.function_call]
        sent += [part.function_response for part in parts if part.function_response]
        for each, call_id in zip(sent, ids, strict=True) if len(sent) == len(ids) else ():
            if call_id and not _INVENTED.fullmatch(call_id):
                each.id = call_id
        return request
