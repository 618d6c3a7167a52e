// @ts-check
// Anthropic's Messages API.
import assert from 'node:assert/strict';
import crypto from 'node:crypto';

/** @typedef {{type: string, text: string, source: {data: string}}} Block */

/**
 * A streamed message of one block.
 * @param {object} block
 * @param {object} delta
 * @param {string} stopReason
 */
function message(block, delta, stopReason) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  const empty = { id: `msg_${crypto.randomUUID()}`, type: 'message', role: 'assistant', content: [], usage };
  return [
    { type: 'message_start', message: { ...empty, model: 'scripted' } },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: stopReason }, usage },
    { type: 'message_stop' },
  ];
}

/** @type {import('../model.js').Api} */
export const anthropic = {
  isTurn: (path) => path === '/v1/messages',

  aside: () => undefined,

  call: (id, { name, input }) =>
    message(
      { type: 'tool_use', id, name, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(input) },
      'tool_use',
    ),

  say: (text) => message({ type: 'text', text: '' }, { type: 'text_delta', text }, 'end_turn'),

  /** @param {{tools: {name: string}[]}} request */
  tools: (request) => request.tools.map(({ name }) => name),

  /** @param {{messages: {content: {tool_use_id?: string, content: string | Block[]}[]}[]}} request */
  received(request, id) {
    const result = request.messages.flatMap(({ content }) => content).find((block) => block.tool_use_id === id);
    assert.ok(result, `The request has no result for ${id}`);
    if (typeof result.content === 'string') return { text: result.content, images: [] };
    const texts = result.content.filter(({ type }) => type === 'text');
    const images = result.content.filter(({ type }) => type === 'image');
    return {
      text: texts.map(({ text }) => text).join('\n'),
      images: images.map(({ source }) => Buffer.from(source.data, 'base64')),
    };
  },
};
