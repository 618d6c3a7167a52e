// @ts-check
// The scratch repository and home folder in which a client runs.
import fs from 'node:fs';
import path from 'node:path';

import { scratchFolder } from '../interop/machine.js';
import { makeProject } from '../interop/project.js';
import { CORDON } from './cordon.js';

/**
 * @typedef {object} Project
 * @property {string} workspace
 * @property {string} home
 * @property {NodeJS.ProcessEnv} env
 * @property {string} [startIn] Where the client is started, if not in the workspace.
 */

/**
 * @param {string} folder
 * @param {Record<string, string | Buffer>} files By their paths in the folder.
 */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
}

/**
 * The repository of the interop tests, with these files written over it and not committed.
 * @param {Record<string, string | Buffer>} files
 * @returns {Project}
 */
export function projectWith(files) {
  const { workspace, env } = makeProject();
  writeFiles(workspace, files);
  const PATH = `${path.dirname(CORDON)}:${env.PATH}`;
  return { workspace, home: env.HOME, env: { ...env, PATH, TMPDIR: scratchFolder() } };
}
