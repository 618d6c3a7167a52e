// @ts-check
// What Cordon sends must reach the model, whichever client is in between.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { converse } from './conversation.js';
import { startCordon } from './cordon.js';
import { DRIVERS } from './drivers/index.js';
import { projectWith } from './project.js';
import { assertWhole, nextActionIn } from './reading.js';
import { AWKWARD, linesOf, noisePng, SOURCE, TREE } from './samples.js';

/** @type {{tool: string, of: string, args: object, files: Record<string, string>}[]} */
const LARGE_CALLS = [
  { tool: 'read_file', of: 'a large source file', args: { path: 'big.c' }, files: { 'big.c': SOURCE } },
  { tool: 'read_file', of: 'quotes, backslashes and CJK', args: { path: 'odd.txt' }, files: { 'odd.txt': AWKWARD } },
  { tool: 'exec_command', of: 'long output', args: { cmd: 'cat big.c' }, files: { 'big.c': SOURCE } },
  { tool: 'search_text', of: 'thousands of matches', args: { query: 'limit' }, files: { 'big.c': SOURCE } },
  { tool: 'list_files', of: 'thousands of files', args: {}, files: TREE },
  { tool: 'git_diff', of: 'a large change', args: {}, files: { 'src/calendar.c': SOURCE } },
];

/**
 * OpenCode indents the instructions.
 * @param {string} text
 */
const unindented = (text) => text.replace(/^ +/gm, '');

for (const driver of DRIVERS) {
  describe(driver.name, () => {
    for (const { tool, of, args, files } of LARGE_CALLS) {
      test(`${tool} of ${of} arrives whole, and so does the page that it points to`, (t) => {
        const project = projectWith(files);
        return converse(driver, project, async (model) => {
          const cordon = startCordon(t, project);
          const result = await cordon.call(tool, args);
          const { text } = await model.call(tool, args);
          assertWhole(text, result);

          const offered = result.structuredContent?.next_action;
          assert.ok(offered, 'The sample fits in one result');
          const seen = nextActionIn(text);
          const page = await model.call(seen.tool, seen.arguments);
          assertWhole(page.text, await cordon.call(offered.tool, offered.arguments));
        });
      });
    }

    test('view_image arrives as an image', () => {
      const picture = noisePng(300);
      return converse(driver, projectWith({ 'noise.png': picture }), async (model) => {
        const { text, images } = await model.call('view_image', { path: 'noise.png' });
        assert.equal(images.length, 1, `The model was sent ${images.length} images, and: ${text.slice(0, 400)}`);
        assert.ok(images[0].equals(picture), 'The model was sent another image');
      });
    });

    test('the first 4,000 characters of the instructions have arrived once a tool is in use', (t) => {
      const project = projectWith({ 'AGENTS.md': linesOf(400, (n) => `Rule ${n}: keep each function short.`) });
      return converse(driver, project, async (model) => {
        const instructions = unindented(await startCordon(t, project).instructions());
        await model.call('git_status', {});
        const context = unindented(model.context().join('\n'));
        let kept = instructions.length;
        while (!context.includes(instructions.slice(0, kept))) kept--;
        t.diagnostic(`${kept} of ${instructions.length} characters arrived`);
        assert.ok(kept >= 4000, `Only ${kept} characters arrived`);
      });
    });
  });
}
