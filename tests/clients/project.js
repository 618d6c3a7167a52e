// @ts-check
// The scratch repository and home folder in which a client runs.
import fs from 'node:fs';
import path from 'node:path';

import { scratchFolder } from '../interop/machine.js';
import { makeProject } from '../interop/project.js';

/** @typedef {{workspace: string, home: string, env: NodeJS.ProcessEnv}} Project */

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
  return { workspace, home: env.HOME, env: { ...env, TMPDIR: scratchFolder() } };
}
