// @ts-check
// Runs a real client while a test plays the model.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { install } from './cordon.js';
import { serveModel } from './model.js';

/**
 * @typedef {import('./model.js').Call} Call
 * @typedef {import('./model.js').Received} Received
 * @typedef {import('./project.js').Project} Project
 *
 * @typedef {object} Driver What differs from one client to the next.
 * @property {string} name
 * @property {string} client Its name for `cordon install`.
 * @property {import('./model.js').Api} api
 * @property {(project: Project, url: string) => void} configure Writes the user's own settings.
 *   They point it at the model, trust the project, and allow its own tools unasked.
 * @property {(prompt: string, url: string) => {program: string, args: string[], env: object}} command
 *   Runs it without a terminal. `program` is absolute, or a path in programs/node_modules.
 * @property {(tool: string) => Call} [lookUp] Shows one of Cordon's tools, if the client lists only their names.
 * @property {(tool: string, args: object) => Call} call Calls one of Cordon's tools.
 * @property {(folder: string) => Call[]} ownCalls Calls of its own tools that each read `notes.txt` or write `planted`.
 * @property {Call[]} [otherCalls] Calls of its own tools that cannot succeed here, for want of a network or an account.
 * @property {RegExp} refusal What it says of a tool that is off.
 * @property {(model: Model) => Promise<string[]>} [moreTools] The tools that it does not list in a request.
 * @property {string[]} harmless The tools of its own that may stay on.
 * @property {boolean} [needsTop] It reads a project's settings only when started in the project's top folder.
 *
 * @typedef {object} Model The model's side of the conversation.
 * @property {(tool: string, args: object) => Promise<Received>} call Calls one of Cordon's tools.
 * @property {(call: Call) => Promise<Received>} callClient Calls one of the client's own tools.
 * @property {() => string[]} tools The tools that the client's latest request offers.
 * @property {() => string[]} headers The values of the latest request's headers.
 * @property {() => string[]} context Every string in the client's latest request.
 */

const DEADLINE_MS = 120_000;

/**
 * @param {unknown} value
 * @returns {string[]}
 */
function stringsIn(value) {
  if (typeof value === 'string') return [value];
  return value instanceof Object ? Object.values(value).flatMap(stringsIn) : [];
}

/** @param {string} program */
export function programAt(program) {
  const outside = Object.keys(os.networkInterfaces()).filter((name) => name !== 'lo');
  assert.deepEqual(outside, [], 'A client must have no network but loopback. Run ./dev clients');
  return path.resolve(fileURLToPath(new URL('programs/node_modules', import.meta.url)), program);
}

/**
 * @param {Driver} driver
 * @param {Project} project
 * @param {string} url
 */
function startClient(driver, project, url) {
  const { program, args, env } = driver.command('Do as the script says.', url);
  const cwd = project.startIn ?? project.workspace;
  // Each client starts children, so it gets a process group that can be ended as a whole.
  const child = spawn(programAt(program), args, {
    cwd,
    env: { ...project.env, ...env, PWD: cwd },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  let output = '';
  for (const pipe of [child.stdout, child.stderr]) pipe.on('data', (text) => (output += text));
  const kill = () => {
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
  };
  const deadline = setTimeout(kill, DEADLINE_MS);
  const ended = once(child, 'exit').then(([status, signal]) => {
    clearTimeout(deadline);
    return { status, report: `${driver.name} ended with ${signal ?? `status ${status}`}:\n${output}` };
  });
  return { ended, kill };
}

/**
 * Gives the client one prompt, and lets `script` act as the model. The client must then exit with success.
 * @template T
 * @param {Driver} driver
 * @param {Project} project
 * @param {(model: Model) => Promise<T>} script
 * @param {() => void} prepare Installs Cordon, once the user's settings are written.
 * @returns {Promise<T>} What the script returns.
 */
export async function converse(driver, project, script, prepare = () => install(project, driver.client)) {
  const { api } = driver;
  const server = await serveModel(api);
  let client;
  try {
    driver.configure(project, server.url);
    prepare();
    const { ended } = (client = startClient(driver, project, server.url));
    const nextTurn = () => Promise.race([server.nextTurn(), ended.then(({ report }) => assert.fail(report))]);
    let turn = await nextTurn();
    let calls = 0;
    const loaded = new Set();

    /** @type {Model} */
    const model = {
      async call(tool, args) {
        if (driver.lookUp && !loaded.has(tool)) await model.callClient(driver.lookUp(tool));
        loaded.add(tool);
        return model.callClient(driver.call(tool, args));
      },
      async callClient(call) {
        const id = `call_${++calls}`;
        turn.answer(api.call(id, call));
        turn = await nextTurn();
        return api.received(turn.request, id);
      },
      tools: () => api.tools(turn.request),
      headers: () => stringsIn(turn.headers),
      context: () => stringsIn(turn.request),
    };
    const outcome = await script(model);

    turn.answer(api.say('Done.'));
    const { status, report } = await ended;
    assert.equal(status, 0, report);
    return outcome;
  } finally {
    client?.kill();
    await client?.ended;
    server.close();
  }
}
