// @ts-check
// Codex, in both of the ways in which it offers tools. The choice of model decides between them.
import { openai } from '../apis/openai.js';
import { writeFiles } from '../project.js';

/** @typedef {import('../conversation.js').Driver} Driver */

const PLANT = '*** Begin Patch\n*** Add File: planted\n+x\n*** End Patch\n';

/**
 * @param {string} workspace
 * @param {string} url
 */
const userSettings = (workspace, url) => `model_provider = "scripted"
sandbox_mode = "danger-full-access"
approval_policy = "never"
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
 * @returns {Omit<Driver, 'name' | 'call' | 'ownCalls' | 'harmless'>}
 */
const codexWith = (...flags) => ({
  client: 'codex',
  api: openai,

  configure({ workspace, home }, url) {
    writeFiles(home, { '.codex/config.toml': userSettings(workspace, url) });
  },

  command: (prompt) => ({
    program: '@openai/codex/bin/codex.js',
    args: ['exec', ...flags, prompt],
    env: { SCRIPTED_API_KEY: 'made-up' },
  }),

  refusal: /is not a function|unsupported call|patch rejected/,
});

/** Its `apply_patch` cannot be removed, so the tests check that it writes nothing. */
const HARMLESS = ['apply_patch', 'list_mcp_resources', 'list_mcp_resource_templates', 'read_mcp_resource'];

/**
 * @param {string} tool
 * @param {object | string} input
 */
const fromScript = (tool, input) => ({ name: 'exec', input: `text(await tools.${tool}(${JSON.stringify(input)}));` });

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

  ownCalls: () => [fromScript('exec_command', { cmd: 'cat notes.txt' }), fromScript('apply_patch', PLANT)],

  otherCalls: [fromScript('view_image', { path: 'notes.txt' }), fromScript('write_stdin', { session_id: 1 })],

  async moreTools(model) {
    const { text } = await model.callClient({ name: 'exec', input: 'text(ALL_TOOLS.map(({ name }) => name));' });
    return JSON.parse(text.slice(text.indexOf('[')));
  },

  harmless: [...HARMLESS, 'functions__*', 'clock__*', 'collaboration__*', 'goals__*', 'message_user__*'],
};

/**
 * An older model calls tools directly.
 * @type {Driver}
 */
export const codexDirect = {
  ...codexWith('--model', 'gpt-5.5'),
  name: 'codex-direct',

  call: (tool, args) => ({ namespace: 'mcp__cordon', name: tool, input: args }),

  ownCalls: () => [
    { name: 'exec_command', input: { cmd: 'cat notes.txt' } },
    { name: 'apply_patch', input: PLANT },
  ],

  otherCalls: [
    ...['shell', 'shell_command', 'view_image'].map((name) => ({ name, input: {} })),
    { namespace: 'multi_agent_v1', name: 'spawn_agent', input: { items: [{ type: 'local_image', path: 'a.png' }] } },
  ],

  harmless: [...HARMLESS, 'tool_search'],
};
