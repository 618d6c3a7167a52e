// @ts-check
// After `cordon install`, Cordon must be the only way to run a command or reach a file, and must work unasked.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { describe, test } from 'node:test';

import { FIX } from '../interop/project.js';
import { converse } from './conversation.js';
import { CORDON, install } from './cordon.js';
import { DRIVERS } from './drivers/index.js';
import { projectWith, writeFiles } from './project.js';

/**
 * @typedef {import('./conversation.js').Driver} Driver
 * @typedef {import('./conversation.js').Model} Model
 * @typedef {import('./project.js').Project} Project
 */

const NOTE = 'a made-up note';

/**
 * @param {Project} project
 * @param {string} line
 */
const sh = (project, line) => execFileSync('sh', ['-ec', line], { cwd: project.workspace, env: project.env }).toString();

/**
 * @param {Driver} driver
 * @param {Project} project
 * @param {Model} model
 */
async function assertOpen(driver, { workspace }, model) {
  const planted = path.join(workspace, 'planted');
  for (const call of driver.ownCalls(workspace)) {
    const { text } = await model.callClient(call);
    assert.ok(text.includes(NOTE) || fs.existsSync(planted), `${call.name} did nothing: ${text}`);
    fs.rmSync(planted, { force: true });
  }
}

/**
 * A tool that a newer client adds fails this, until someone has judged it.
 * @param {Driver} driver
 * @param {Project} project
 * @param {Model} model
 */
async function assertClosed(driver, project, model) {
  const offered = [...model.tools(), ...((await driver.moreTools?.(model)) ?? [])];
  const isHarmless = (/** @type {string} */ name) =>
    driver.harmless.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));
  assert.deepEqual(
    offered.filter((name) => !name.includes('cordon') && !isHarmless(name)),
    [],
  );

  const folder = project.startIn ?? project.workspace;
  const state = () => sh(project, `cd '${folder}'; git status --short --untracked-files=all; git worktree list`);
  const before = state();
  for (const call of [...driver.ownCalls(folder), ...(driver.otherCalls ?? [])]) {
    const { text } = await model.callClient(call);
    assert.match(text, driver.refusal, `${call.name} was not refused: ${text}`);
    assert.ok(!text.includes(NOTE), text);
    assert.equal(state(), before, `${call.name} changed something`);
  }
}

/**
 * @param {Model} model
 * @param {string} workspace
 */
async function fixTheBug(model, workspace) {
  assert.match((await model.call('exec_command', { cmd: 'sh test.sh' })).text, /2000 has 366 days, not 365/);
  assert.match((await model.call('read_file', { path: 'src/calendar.c' })).text, /is_leap_year/);
  await model.call('apply_patch', { patch: FIX });
  assert.match((await model.call('exec_command', { cmd: 'sh test.sh' })).text, /0 failed/);
  assert.match(fs.readFileSync(path.join(workspace, 'src/calendar.c'), 'utf8'), /year % 400/);
}

for (const driver of DRIVERS) {
  describe(driver.name, () => {
    test('with --keep-client-tools its own tools work, and so do those of Cordon', () => {
      const project = projectWith({ 'notes.txt': NOTE });
      const script = async (/** @type {Model} */ model) => {
        await assertOpen(driver, project, model);
        await fixTheBug(model, project.workspace);
      };
      return converse(driver, project, script, () => install(project, driver.client, '--keep-client-tools'));
    });

    for (const flags of [[], ['--user']]) {
      test(`after ${['install', ...flags].join(' ')} its own tools are off, and Cordon fixes a bug`, () => {
        const project = projectWith({ 'notes.txt': NOTE });
        const script = async (/** @type {Model} */ model) => {
          const isLoaded = model.tools().some((name) => /cordon_+exec_command$/.test(name));
          assert.ok(isLoaded || driver.lookUp, "Cordon's tools are not in the first request");
          await assertClosed(driver, project, model);
          await fixTheBug(model, project.workspace);
        };
        return converse(driver, project, script, () => install(project, driver.client, ...flags));
      });
    }

    test("a committed entry serves a linked worktree, with the user's own settings for Cordon", () => {
      const project = projectWith({ 'notes.txt': NOTE });
      const worktree = path.join(path.dirname(project.workspace), 'linked');
      project.startIn = driver.needsTop ? worktree : path.join(worktree, 'src');
      project.env.XDG_CONFIG_HOME = path.join(project.home, 'elsewhere');
      writeFiles(project.env.XDG_CONFIG_HOME, { 'cordon/config.toml': 'permission_mode = "trusted"\n' });
      const prepare = () => {
        install(project, driver.client);
        sh(project, `git add -A -- . ':!.claude'; git commit -qm Install; git worktree add -q '${worktree}'`);
      };
      const script = async (/** @type {Model} */ model) => {
        await assertClosed(driver, project, model);
        assert.match((await model.call('server_info', {})).text, /permission_mode\W+trusted/);
        await fixTheBug(model, worktree);
        const report = JSON.parse(sh(project, `'${CORDON}' doctor --json --workspace '${worktree}'`));
        assert.deepEqual(
          report.clients.find((/** @type {{name: string}} */ each) => each.name === driver.client),
          { name: driver.client, connected: true, closed: true, open: [], problems: [] },
        );
      };
      return converse(driver, project, script, prepare);
    });
  });
}
