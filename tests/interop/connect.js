// The two official clients and the two transports, behind one interface.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';

import * as modern from '@modelcontextprotocol/client';
import * as modernStdio from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema, ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import { prepareCordon } from './machine.js';

// The modern client needs this of Node 20, and Debian 12 has Node 18.
if (!Array.prototype.toReversed) {
  Object.defineProperty(Array.prototype, 'toReversed', {
    value() {
      return [...this].reverse();
    },
  });
}

const CORDON = prepareCordon();
const CLIENT_INFO = { name: 'cordon-interop', version: '1' };

const capabilitiesOf = ({ elicit, roots }) => ({ ...(elicit && { elicitation: {} }), ...(roots && { roots: {} }) });

// `connect` may be given handlers for the server's questions: `elicit` and `roots`.
export const SDKS = [
  {
    name: '@modelcontextprotocol/sdk',
    version: '2025-11-25',
    Stdio: StdioClientTransport,
    Http: StreamableHTTPClientTransport,
    async connect(transport, handlers = {}) {
      // This client tells only its transport which version was agreed.
      let version;
      const remember = transport.setProtocolVersion?.bind(transport);
      transport.setProtocolVersion = (agreed) => {
        version = agreed;
        remember?.(agreed);
      };
      const client = new Client(CLIENT_INFO, { capabilities: capabilitiesOf(handlers) });
      if (handlers.elicit) client.setRequestHandler(ElicitRequestSchema, handlers.elicit);
      if (handlers.roots) client.setRequestHandler(ListRootsRequestSchema, handlers.roots);
      await client.connect(transport);
      return { client, version, callTool: (params, options) => client.callTool(params, undefined, options) };
    },
  },
  {
    name: '@modelcontextprotocol/client',
    version: '2026-07-28',
    Stdio: modernStdio.StdioClientTransport,
    Http: modern.StreamableHTTPClientTransport,
    async connect(transport, handlers = {}) {
      // `auto` would fall back to the handshake, so the version shows what the server's answer earned.
      const client = new modern.Client(CLIENT_INFO, {
        versionNegotiation: { mode: 'auto' },
        capabilities: capabilitiesOf(handlers),
      });
      if (handlers.elicit) client.setRequestHandler('elicitation/create', handlers.elicit);
      if (handlers.roots) client.setRequestHandler('roots/list', handlers.roots);
      await client.connect(transport);
      const version = client.getNegotiatedProtocolVersion();
      return { client, version, callTool: (params, options) => client.callTool(params, options) };
    },
  },
];

/** Starts Cordon on a free loopback port. Gives its URL, its log so far and a function that stops it. */
export async function serveHttp(project, env = {}, port = '0', flags = []) {
  const daemon = spawn(CORDON, ['--workspace', project.workspace, '--port', port, ...flags], {
    env: { ...project.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(daemon, 'exit');
  let log = '';
  const url = await new Promise((resolve, reject) => {
    daemon.stderr.on('data', (text) => {
      log += text;
      const found = /https?:\S+\/mcp/.exec(log);
      if (found) resolve(new URL(found[0]));
    });
    exited.then(() => reject(new Error(`cordon exited: ${log}`)), reject);
  });
  const stop = async () => {
    daemon.kill();
    await exited;
  };
  return { url, stop, log: () => log, pid: daemon.pid };
}

/** Runs a subcommand in the workspace, as the person would. Gives its output. */
export function inTerminal(project, ...args) {
  return execFileSync(CORDON, args, { cwd: project.workspace, env: project.env, encoding: 'utf8', stdio: 'pipe' });
}

/** A transport to a Cordon that starts in `cwd` and is told no workspace. */
export function stdioIn(sdk, project, cwd) {
  return new sdk.Stdio({ command: CORDON, args: ['--stdio'], env: project.env, cwd });
}

// Each gives a transport, `delivered` (waits until the server has taken what was sent) and `stop`.
export const TRANSPORTS = {
  async stdio(sdk, project) {
    const args = ['--stdio', '--workspace', project.workspace];
    const transport = new sdk.Stdio({ command: CORDON, args, env: project.env });
    return { transport, delivered: async () => {}, stop: async () => {} };
  },

  async http(sdk, project, token) {
    const { url, stop } = await serveHttp(project, token && { CORDON_AUTH_TOKEN: token });
    const headers = token ? { Authorization: `Bearer ${token}` } : {};
    const requests = [];
    const recordingFetch = (...args) => {
      requests.push(fetch(...args));
      return requests.at(-1);
    };
    const transport = new sdk.Http(url, { fetch: recordingFetch, requestInit: { headers } });
    return { transport, delivered: () => Promise.allSettled(requests), stop };
  },
};
