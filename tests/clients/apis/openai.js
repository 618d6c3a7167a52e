// @ts-check
// OpenAI's Responses API.
import assert from 'node:assert/strict';
import crypto from 'node:crypto';

/** @typedef {{type: string, text: string, image_url: string}} Part */
/** @typedef {{type: string, name?: string, tools?: Tool[]}} Tool */

/**
 * A streamed response of one item.
 * @param {object} item
 */
function response(item) {
  const id = `resp_${crypto.randomUUID()}`;
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
  ];
}

/** @type {import('../model.js').Api} */
export const openai = {
  isTurn: (path) => path === '/v1/responses',

  aside: () => undefined,

  call(id, { name, input, namespace }) {
    if (name === 'tool_search') {
      return response({ type: 'tool_search_call', call_id: id, execution: 'client', arguments: input });
    }
    if (typeof input === 'string') return response({ type: 'custom_tool_call', call_id: id, namespace, name, input });
    return response({ type: 'function_call', call_id: id, namespace, name, arguments: JSON.stringify(input) });
  },

  say: (text) => response({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }),

  /** @param {{tools?: Tool[], input: {tools?: Tool[]}[]}} request */
  tools: (request) =>
    [request, ...request.input]
      .flatMap(({ tools }) => tools ?? [])
      .flatMap(({ type, name, tools }) => tools?.map((inner) => `${name}__${inner.name}`) ?? name ?? type),

  /** @param {{input: {type: string, call_id?: string, output: string | Part[], tools?: object[]}[]}} request */
  received(request, id) {
    const result = request.input.find((item) => item.call_id === id && item.type.endsWith('_output'));
    assert.ok(result, `The request has no result for ${id}`);
    if (result.tools) return { text: JSON.stringify(result.tools), images: [] };
    if (typeof result.output === 'string') return { text: result.output, images: [] };
    const texts = result.output.filter(({ type }) => type === 'input_text');
    const images = result.output.filter(({ type }) => type === 'input_image');
    return {
      text: texts.map(({ text }) => text).join('\n'),
      images: images.map(({ image_url: url }) => Buffer.from(url.slice(url.indexOf(',') + 1), 'base64')),
    };
  },
};
