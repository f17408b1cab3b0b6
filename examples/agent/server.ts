// The route that the AI SDK's `useChat` talks to. Nothing here is written for Prompt Gate.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import type { UIMessage } from "ai";
import { runAgent } from "./src/agent.ts";

createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") {
    response.writeHead(404).end();
    return;
  }
  try {
    const { messages } = (await json(request)) as { messages: UIMessage[] };
    const result = await runAgent(messages, async () => "refunded");
    result.pipeUIMessageStreamToResponse(response, {
      messageMetadata: ({ part }) => {
        if (part.type === "finish-step") return { model: part.response.modelId };
        if (part.type === "finish") return { usage: part.totalUsage };
      },
    });
  } catch (error) {
    console.error(error);
    response.writeHead(500).end();
  }
}).listen(Number(process.env.PORT ?? 3000), "127.0.0.1");
