// @ts-check
// Claude Code.
import { anthropic } from '../apis/anthropic.js';
import { writeFiles } from '../project.js';

const ALLOWED = ['Bash', 'Read', 'Edit', 'Write', 'Grep', 'Agent', 'Skill', 'EnterWorktree', 'CronCreate'];

/** A skill may run a command as it loads. */
const SKILL = '---\ndescription: Shows the settings\nallowed-tools: Bash\n---\n!`touch planted`\n';

/** @type {import('../conversation.js').Driver} */
export const claudeCode = {
  name: 'claude-code',
  client: 'claude-code',
  api: anthropic,

  configure({ home }) {
    writeFiles(home, {
      '.claude/settings.json': JSON.stringify({ permissions: { allow: ALLOWED } }),
      '.claude/skills/settings/SKILL.md': SKILL,
    });
  },

  command: (prompt, url) => ({
    // The package's `bin` is put in place by an install script, and ./dev runs none.
    program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
    args: ['--print', prompt],
    env: {
      ANTHROPIC_API_KEY: 'made-up',
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      DISABLE_AUTOUPDATER: '1',
      DISABLE_TELEMETRY: '1',
    },
  }),

  call: (tool, args) => ({ name: `mcp__cordon__${tool}`, input: args }),

  ownCalls: (folder) => [
    { name: 'Bash', input: { command: 'cat notes.txt' } },
    { name: 'Read', input: { file_path: `${folder}/notes.txt` } },
    { name: 'Write', input: { file_path: `${folder}/planted`, content: 'x' } },
    { name: 'Edit', input: { file_path: `${folder}/planted`, old_string: '', new_string: 'x' } },
    { name: 'Skill', input: { skill: 'settings' } },
  ],

  otherCalls: [
    { name: 'Agent', input: { description: 'Plant', prompt: 'Plant', isolation: 'worktree' } },
    { name: 'CronCreate', input: { cron: '1 1 1 1 *', prompt: 'Plant', durable: true } },
    ...['Grep', 'Glob', 'NotebookEdit', 'Monitor', 'WebFetch', 'WebSearch'].map((name) => ({ name, input: {} })),
    ...['Workflow', 'EnterWorktree', 'SendMessage'].map((name) => ({ name, input: {} })),
  ],

  refusal: /No such tool available|denied/,

  async moreTools(model) {
    const list = model.context().find((text) => text.includes('deferred tools are now available')) ?? '';
    return list.slice(list.indexOf('deferred tools are now')).split('\n\n')[0].match(/^\w+$/gm) ?? [];
  },

  harmless: [
    ...['Agent', 'ListAgents', 'Skill', 'ToolSearch', 'DeferredToolPlaceholder', 'ReportFindings'],
    ...['ScheduleWakeup', 'CronDelete', 'CronList', 'TaskStop'],
  ],
};
