// @ts-check
// Google's Gemini API.
import assert from 'node:assert/strict';

/**
 * @typedef {object} Part
 * @property {{data: string}} [inlineData]
 * @property {{id: string, response: {output?: string, error?: string}, parts?: Part[]}} [functionResponse]
 */

/**
 * A response of one part.
 * @param {object} part
 */
function response(part) {
  return {
    candidates: [{ index: 0, content: { role: 'model', parts: [part] }, finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 },
  };
}

/** @type {import('../model.js').Api} */
export const google = {
  isTurn: (path) => path.endsWith(':streamGenerateContent'),

  aside(path) {
    if (path.endsWith(':countTokens')) return { totalTokens: 1 };
    if (!path.endsWith(':generateContent')) return undefined;
    // Gemini CLI has a small model rate the task, and chooses the main model by that.
    return response({ text: JSON.stringify({ complexity_reasoning: 'Scripted.', complexity_score: 100 }) });
  },

  call: (id, { name, input }) => [response({ functionCall: { id, name, args: input } })],

  say: (text) => [response({ text })],

  /** @param {{tools: {functionDeclarations: {name: string}[]}[]}} request */
  tools: (request) => request.tools.flatMap((group) => group.functionDeclarations).map(({ name }) => name),

  /** @param {{contents: {parts: Part[]}[]}} request */
  received(request, id) {
    const parts = request.contents.at(-1)?.parts ?? [];
    const result = parts.find((part) => part.functionResponse?.id.endsWith(id))?.functionResponse;
    assert.ok(result, `The request has no result for ${id}`);
    // An image is inside the result or beside it, depending on the model.
    const images = [...parts, ...(result.parts ?? [])].flatMap(({ inlineData }) => inlineData ?? []);
    return {
      text: result.response.output ?? result.response.error ?? '',
      images: images.map(({ data }) => Buffer.from(data, 'base64')),
    };
  },
};
