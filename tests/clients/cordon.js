// @ts-check
// Cordon with no client in between: its command line, and its answers as it sends them.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import readline from 'node:readline';

import { prepareCordon } from '../interop/machine.js';

/**
 * @typedef {import('./project.js').Project} Project
 *
 * @typedef {{tool: string, arguments: object}} Action
 *
 * @typedef {object} ToolResult
 * @property {{type: string, text?: string, data?: string}[]} content
 * @property {{next_action?: Action}} [structuredContent]
 */

export const CORDON = prepareCordon();

/**
 * @param {Project} project
 * @param {string} client
 * @param {string[]} flags
 */
export function install(project, client, ...flags) {
  execFileSync(CORDON, ['install', client, ...flags], { cwd: project.workspace, env: project.env, stdio: 'pipe' });
}

/**
 * Starts a daemon, which lasts until the end of the test.
 * @param {import('node:test').TestContext} t
 * @param {Project} project
 */
export function startCordon(t, project) {
  const daemon = spawn(CORDON, ['--stdio', '--workspace', project.workspace], {
    env: project.env,
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(daemon, 'exit');
  t.after(async () => {
    daemon.stdin.end();
    await exited;
  });
  const lines = readline.createInterface(daemon.stdout)[Symbol.asyncIterator]();
  let id = 0;

  /**
   * Cordon needs no handshake first.
   * @param {string} method
   * @param {object} params
   */
  async function ask(method, params) {
    daemon.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: ++id, method, params })}\n`);
    const { value: line } = await lines.next();
    assert.ok(line, `Cordon exited without answering ${method}`);
    const { result } = JSON.parse(line);
    assert.ok(result && !result.isError, line);
    return result;
  }

  return {
    /** @type {(name: string, args: object) => Promise<ToolResult>} */
    call: (name, args) => ask('tools/call', { name, arguments: args }),

    /** @returns {Promise<string>} */
    async instructions() {
      const clientInfo = { name: 'cordon-clients', version: '1' };
      return (await ask('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo })).instructions;
    },
  };
}
