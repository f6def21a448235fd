// Pi has no approvals or questions of its own. People add them with an extension such as this.
export default function (pi) {
  pi.on("tool_call", async (event, ctx) => {
    if (event.toolName === "bash" && ctx.hasUI && !(await ctx.ui.confirm("Allow bash?", event.input.command))) {
      return { block: true, reason: "Denied" };
    }
  });
  pi.registerTool({
    name: "question",
    label: "Question",
    description: "Ask the person",
    parameters: { type: "object", properties: { questions: { type: "array", items: { type: "object" } } } },
    async execute(_id, { questions: [asked] }, _signal, _update, ctx) {
      const answer = await ctx.ui.select(asked.question, asked.options.map((option) => option.label));
      return { content: [{ type: "text", text: `${answer}` }], details: {} };
    },
  });
}
