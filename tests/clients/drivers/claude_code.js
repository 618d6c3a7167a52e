// @ts-check
// Claude Code.
import { anthropic } from '../apis/anthropic.js';
import { writeFiles } from '../project.js';

const SETTINGS = {
  enabledMcpjsonServers: ['cordon'],
  permissions: {
    allow: ['mcp__cordon'],
    deny: [
      ...['Bash', 'Monitor', 'Edit', 'Write', 'NotebookEdit', 'Read', 'Glob', 'Grep'],
      ...['WebFetch', 'WebSearch', 'EnterWorktree', 'ExitWorktree'],
    ],
  },
};

/** @type {import('../conversation.js').Driver} */
export const claudeCode = {
  name: 'claude-code',
  client: 'claude-code',
  api: anthropic,

  configure({ workspace }) {
    writeFiles(workspace, { '.claude/settings.local.json': JSON.stringify(SETTINGS) });
  },

  command: (prompt, url) => ({
    // The package's `bin` is put in place by an install script, and ./dev runs none.
    script: '@anthropic-ai/claude-code/cli-wrapper.cjs',
    args: ['--print', prompt],
    env: {
      ANTHROPIC_API_KEY: 'made-up',
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_TELEMETRY: '1',
    },
  }),

  lookUp: (tool) => ({ name: 'ToolSearch', input: { query: `select:mcp__cordon__${tool}` } }),

  call: (tool, args) => ({ name: `mcp__cordon__${tool}`, input: args }),
};
