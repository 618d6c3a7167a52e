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

// Its own `read_file` stays, because a rule that denies it also removes Cordon's.
const POLICY = `[[rule]]
toolName = [
  "run_shell_command", "write_file", "replace", "read_many_files", "list_directory", "grep_search", "glob",
  "web_fetch", "google_web_search",
]
decision = "deny"
priority = 100

[[rule]]
mcpName = "cordon"
toolName = "*"
decision = "allow"
priority = 200
`;

/** @type {import('../conversation.js').Driver} */
export const gemini = {
  name: 'gemini',
  client: 'gemini',
  api: google,

  configure({ workspace, home }) {
    writeFiles(home, {
      '.gemini/settings.json': JSON.stringify(SETTINGS),
      '.gemini/trustedFolders.json': JSON.stringify({ [workspace]: 'TRUST_FOLDER' }),
      '.gemini/policies/cordon.toml': POLICY,
    });
  },

  command: (prompt, url) => ({
    script: '@google/gemini-cli/bundle/gemini.js',
    args: ['--prompt', prompt],
    env: { GEMINI_API_KEY: 'made-up', GOOGLE_GEMINI_BASE_URL: url },
  }),

  call: (tool, args) => ({ name: `mcp_cordon_${tool}`, input: args }),
};
