// @ts-check
// The clients to test: those that CORDON_TEST_CLIENTS names, or else all.
import { claudeCode } from './claude_code.js';
import { codex, codexDirect } from './codex.js';
import { gemini } from './gemini.js';
import { opencode } from './opencode.js';

const ALL = [claudeCode, codex, codexDirect, gemini, opencode];

/** @param {string} name */
function driverNamed(name) {
  const found = ALL.find((driver) => driver.name === name);
  if (!found) throw new Error(`There is no client '${name}'. Choose from ${ALL.map((each) => each.name).join(', ')}`);
  return found;
}

export const DRIVERS = process.env.CORDON_TEST_CLIENTS?.match(/\S+/g)?.map(driverNamed) ?? ALL;
