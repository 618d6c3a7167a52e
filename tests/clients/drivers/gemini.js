// @ts-check
// Gemini CLI.
import { google } from '../apis/google.js';
import { writeFiles } from '../project.js';

const SETTINGS = {
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  security: { auth: { selectedType: 'gemini-api-key' } },
  telemetry: { enabled: false },
};

const POLICY = `[[rule]]
toolName = ["run_shell_command", "write_file", "replace", "read_file", "grep_search"]
decision = "allow"
priority = 999
`;

/** @type {import('../conversation.js').Driver} */
export const gemini = {
  name: 'gemini',
  client: 'gemini',
  api: google,

  configure({ workspace, home }) {
    writeFiles(home, {
      '.gemini/settings.json': JSON.stringify(SETTINGS),
      '.gemini/trustedFolders.json': JSON.stringify({ [workspace]: 'TRUST_PARENT' }),
      '.gemini/policies/own.toml': POLICY,
    });
  },

  command: (prompt, url) => ({
    program: '@google/gemini-cli/bundle/gemini.js',
    args: ['--prompt', prompt],
    env: { GEMINI_API_KEY: 'made-up', GOOGLE_GEMINI_BASE_URL: url },
  }),

  call: (tool, args) => ({ name: `mcp_cordon_${tool}`, input: args }),

  ownCalls: () => [
    { name: 'run_shell_command', input: { command: 'cat notes.txt' } },
    { name: 'read_file', input: { file_path: 'notes.txt' } },
    { name: 'write_file', input: { file_path: 'planted', content: 'x' } },
    { name: 'replace', input: { file_path: 'planted', instruction: 'Plant', old_string: '', new_string: 'x' } },
  ],

  otherCalls: ['grep_search', 'glob', 'list_directory', 'web_fetch', 'google_web_search', 'invoke_agent'].map(
    (name) => ({ name, input: {} }),
  ),

  refusal: /Tool "\w+" not found/,

  harmless: ['activate_skill', 'write_todos'],

  needsTop: true,
};
