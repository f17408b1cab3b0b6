import { openai } from "@ai-sdk/openai";
import { convertToModelMessages, stepCountIs, streamText, tool, type UIMessage } from "ai";
import { z } from "zod";
import { lookUpOrder } from "./orders.ts";

const inputSchema = z.object({ order: z.number() });

// The caller supplies `refund`, so that a check never moves real money.
export async function runAgent(messages: UIMessage[], refund: (order: number) => Promise<string>) {
  return streamText({
    model: openai.chat("gpt-6-luna"),
    providerOptions: { openai: { reasoningEffort: "none" } },
    system: "You help a shop's customers. Look the order up first. Refund it only if it is refundable.",
    messages: await convertToModelMessages(messages),
    stopWhen: stepCountIs(4),
    tools: {
      look_up_order: tool({
        description: "Find an order, and whether it can be refunded.",
        inputSchema,
        execute: async ({ order }) => lookUpOrder(order),
      }),
      issue_refund: tool({
        description: "Pay the customer back for an order.",
        inputSchema,
        execute: ({ order }) => refund(order),
      }),
    },
  });
}
