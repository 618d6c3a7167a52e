// @ts-check
// Codex, in both of the ways in which it offers tools. The choice of model decides between them.
import fs from 'node:fs';
import path from 'node:path';

import { openai } from '../apis/openai.js';
import { writeFiles } from '../project.js';

/** @typedef {import('../conversation.js').Driver} Driver */

/** @param {string} entry What `cordon install` wrote, which ends inside Cordon's table. */
const projectSettings = (entry) => `sandbox_mode = "read-only"
web_search = "disabled"

[approval_policy.granular]
mcp_elicitations = true
request_permissions = false
rules = false
sandbox_approval = false
skill_approval = false

[features]
shell_tool = false
view_image = false

${entry}
default_tools_approval_mode = "approve"
`;

/**
 * @param {string} workspace
 * @param {string} url
 */
const userSettings = (workspace, url) => `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_API_KEY"

[projects.${JSON.stringify(workspace)}]
trust_level = "trusted"
`;

/**
 * @param {string[]} flags
 * @returns {Omit<Driver, 'name' | 'call'>}
 */
const codexWith = (...flags) => ({
  client: 'codex',
  api: openai,

  configure({ workspace, home }, url) {
    const file = path.join(workspace, '.codex/config.toml');
    fs.writeFileSync(file, projectSettings(fs.readFileSync(file, 'utf8')));
    writeFiles(home, { '.codex/config.toml': userSettings(workspace, url) });
  },

  command: (prompt) => ({
    script: '@openai/codex/bin/codex.js',
    args: ['exec', ...flags, prompt],
    env: { SCRIPTED_API_KEY: 'made-up' },
  }),
});

/**
 * The default model calls tools from JavaScript, and is sent what that prints. This one prints the whole result, and
 * passes images on as the description of `exec` tells it to.
 * @type {Driver}
 */
export const codex = {
  ...codexWith(),
  name: 'codex',

  lookUp: (tool) => ({
    name: 'exec',
    input: `text(ALL_TOOLS.find(({ name }) => name === 'mcp__cordon__${tool}').description);`,
  }),

  call: (tool, args) => ({
    name: 'exec',
    input: `const result = await tools.mcp__cordon__${tool}(${JSON.stringify(args)});
      const isImage = ({ type }) => type === 'image';
      text({ ...result, content: result.content.filter((block) => !isImage(block)) });
      for (const block of result.content.filter(isImage)) image(block);`,
  }),
};

/**
 * An older model calls tools directly.
 * @type {Driver}
 */
export const codexDirect = {
  ...codexWith('--model', 'gpt-5.5'),
  name: 'codex-direct',

  lookUp: (tool) => ({ name: 'tool_search', input: { query: `cordon ${tool}` } }),

  call: (tool, args) => ({ namespace: 'mcp__cordon', name: tool, input: args }),
};
