// @ts-check
// Reads Cordon's result out of what a model was sent. A client passes on the text blocks, or `structuredContent` as a
// line of JSON, or the whole result as a line of JSON.
import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';

/** @typedef {import('./cordon.js').ToolResult} ToolResult */

/**
 * Hides what differs between two runs of one command: its id and its duration.
 * @param {string} text
 */
const steady = (text) =>
  text.replace(/\bc\d+-[0-9a-f]{4}\b/g, 'ID').replace(/(?<="elapsed_ms":)\d+|\d+(?= ms\))/g, '0');

/** @param {unknown} value */
const steadyValue = (value) => JSON.parse(steady(JSON.stringify(value ?? null)));

/** @param {string} text */
const excerpt = (text) => `${text.length} characters:\n${text.slice(0, 200)}\n[...]\n${text.slice(-200)}`;

/**
 * @param {string} text
 * @returns {Partial<ToolResult> | undefined} The forms that the text holds as JSON, if it has a line of JSON.
 */
function formsIn(text) {
  const line = /^\{".*/m.exec(text)?.[0];
  if (!line) return undefined;
  let value;
  try {
    value = JSON.parse(line);
  } catch {
    assert.fail(`The model was sent broken JSON, in ${excerpt(text)}`);
  }
  return Array.isArray(value.content) ? value : { structuredContent: value };
}

/**
 * Asserts that each form of the result that the model was sent is complete.
 * @param {string} text What the model was sent.
 * @param {ToolResult} result What Cordon returns for the same call.
 */
export function assertWhole(text, result) {
  const forms = formsIn(text);
  if (!forms) {
    for (const block of result.content.flatMap((each) => each.text ?? [])) {
      assert.ok(steady(text).includes(steady(block)), `A text block is not whole in ${excerpt(text)}`);
    }
    return;
  }
  for (const form of /** @type {const} */ (['content', 'structuredContent'])) {
    if (!forms[form]) continue;
    const same = isDeepStrictEqual(steadyValue(forms[form]), steadyValue(result[form]));
    assert.ok(same, `\`${form}\` is not whole in ${excerpt(text)}`);
  }
}

/**
 * @param {string} text What the model was sent.
 * @returns {import('./cordon.js').Action} The call that it is told to make next.
 */
export function nextActionIn(text) {
  const forms = formsIn(text);
  if (forms?.structuredContent?.next_action) return forms.structuredContent.next_action;
  const prose = forms?.content?.map((block) => block.text).join('\n') ?? text;
  const [, tool, args] = /^Next: (\w+) (\{.*\})$/m.exec(prose) ?? assert.fail(`No next action in ${excerpt(text)}`);
  return { tool, arguments: JSON.parse(args) };
}
