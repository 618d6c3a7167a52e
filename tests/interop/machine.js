// Where the programs are, and who runs them.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const ORDINARY_ID = 61234;

const scratchFolders = [];

process.on('exit', () => {
  for (const folder of scratchFolders) {
    // overlayfs leaves work folders of mode 000, which their owner must open up first.
    spawnSync('chmod', ['-R', 'u+rwX', folder]);
    fs.rmSync(folder, { recursive: true });
  }
});

/** A new temporary folder, removed when the tests end. */
export function scratchFolder() {
  scratchFolders.push(fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'cordon-interop-'))));
  return scratchFolders.at(-1);
}

/**
 * Gives the path of `cordon`. With INTEROP_AS_ORDINARY_USER, root first copies the programs to where a user
 * without a passwd entry can reach them, and becomes that user. Every module must be loaded by then.
 * INTEROP_INSTALLED names an installed `cordon`, which is used where it is.
 */
export function prepareCordon() {
  const built = process.env.INTEROP_PROGRAMS ?? fileURLToPath(new URL('../../build', import.meta.url));
  const installed = process.env.INTEROP_INSTALLED;
  if (!process.env.INTEROP_AS_ORDINARY_USER || process.getuid() !== 0) return installed ?? path.join(built, 'cordon');

  const program = installed ?? copyPrograms(built);
  process.chdir('/');
  process.setgroups([]);
  process.setgid(ORDINARY_ID);
  process.setuid(ORDINARY_ID);
  return program;
}

function copyPrograms(built) {
  const copy = scratchFolder();
  for (const entry of fs.readdirSync(built, { withFileTypes: true })) {
    if (!entry.isFile() || !entry.name.startsWith('cordon')) continue;
    fs.copyFileSync(path.join(built, entry.name), path.join(copy, entry.name));
  }
  fs.chownSync(copy, ORDINARY_ID, ORDINARY_ID);
  return path.join(copy, 'cordon');
}
