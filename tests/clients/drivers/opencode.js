// @ts-check
// OpenCode.
import { anthropic } from '../apis/anthropic.js';
import { writeFiles } from '../project.js';

/** @param {string} url */
const settings = (url) => ({
  autoupdate: false,
  share: 'disabled',
  model: 'anthropic/claude-sonnet-4-5',
  provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: 'made-up' } } },
});

/** @type {import('../conversation.js').Driver} */
export const opencode = {
  name: 'opencode',
  client: 'opencode',
  api: anthropic,

  configure({ home, env }, url) {
    writeFiles(env.XDG_CONFIG_HOME ?? `${home}/.config`, { 'opencode/opencode.json': JSON.stringify(settings(url)) });
  },

  command: (prompt) => ({
    program: `opencode-linux-${process.arch}/bin/opencode`,
    // Without a title it would ask the model for one.
    args: ['run', '--title', 'Scripted', prompt],
    env: { OPENCODE_DISABLE_MODELS_FETCH: '1', OPENCODE_DISABLE_DEFAULT_PLUGINS: '1', npm_config_offline: 'true' },
  }),

  call: (tool, args) => ({ name: `cordon_${tool}`, input: args }),

  ownCalls: (folder) => [
    { name: 'bash', input: { command: 'cat notes.txt', description: 'Read' } },
    { name: 'read', input: { filePath: `${folder}/notes.txt` } },
    { name: 'write', input: { filePath: `${folder}/planted`, content: 'x' } },
    { name: 'edit', input: { filePath: `${folder}/planted`, oldString: '', newString: 'x' } },
  ],

  otherCalls: ['apply_patch', 'glob', 'grep', 'lsp', 'webfetch', 'websearch'].map((name) => ({ name, input: {} })),

  refusal: /unavailable tool/,

  harmless: ['skill', 'task', 'todowrite'],
};
