// What the official clients do when Cordon asks them: for a permission, and for their roots.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

import { SDKS, TRANSPORTS, inTerminal, stdioIn } from './connect.js';
import { makeProject } from './project.js';

const ALLOW = { action: 'accept', content: { decision: 'Allow once' } };
const GATED = { cmd: 'echo $(touch ran; echo done)', yield_time_ms: 45000 };
const TOKEN = '0123456789abcdef';

async function connect(t, sdk, { transport, stop }, handlers) {
  t.after(async () => {
    await transport.close();
    await stop?.();
  });
  const { callTool } = await sdk.connect(transport, handlers);
  return async (name, args = {}) => (await callTool({ name, arguments: args })).structuredContent;
}

for (const sdk of SDKS) {
  for (const [transportName, open] of Object.entries(TRANSPORTS)) {
    const title = `${sdk.name} on ${transportName}`;
    const start = async (t, elicit, seconds = 3600) => {
      const project = makeProject();
      project.env.CORDON_ASK_TIMEOUT = String(seconds);
      const call = await connect(t, sdk, await open(sdk, project, TOKEN), { elicit });
      return { project, call, ran: () => fs.existsSync(path.join(project.workspace, 'ran')) };
    };

    test(`${title} accepts, and then declines`, async (t) => {
      const answers = [ALLOW, { action: 'decline' }];
      const prompts = [];
      const { call } = await start(t, ({ params }) => answers[prompts.push(params.message) - 1]);
      assert.equal((await call('exec_command', GATED)).stdout, 'done\n');
      assert.ok(prompts[0].includes(GATED.cmd), prompts[0]);
      assert.equal((await call('exec_command', GATED)).error.code, 'PERMISSION_DENIED');
      assert.equal(prompts.length, 2);
    });

    test(`${title} ignores the prompt, and the terminal grants`, async (t) => {
      // A modern client holds the call itself, so all that the server can see is a prompt that is dismissed.
      const ignore = sdk.version >= '2026' ? () => sleep(1100, { action: 'cancel' }) : () => new Promise(() => {});
      const { project, call, ran } = await start(t, ignore, 1);
      const pending = await call('exec_command', GATED);
      assert.equal(pending.error.code, 'PERMISSION_PENDING');
      assert.equal(ran(), false);
      inTerminal(project, 'permissions', 'approve', pending.request_id);
      assert.equal((await call(pending.next_action.tool, pending.next_action.arguments)).stdout, 'done\n');
    });
  }

  test(`${sdk.name} cannot grant over HTTP without a token`, async (t) => {
    const call = await connect(t, sdk, await TRANSPORTS.http(sdk, makeProject()), { elicit: () => ALLOW });
    const refused = await call('exec_command', GATED);
    assert.equal(refused.error.code, 'PERMISSION_REQUIRED');
    assert.equal((await call(refused.next_action.tool, refused.next_action.arguments)).status, 'pending');
  });

  test(`${sdk.name} names the workspace by its root, and grants in the same call`, async (t) => {
    const project = makeProject();
    const roots = () => ({ roots: [{ uri: pathToFileURL(project.workspace).href }] });
    const call = await connect(t, sdk, { transport: stdioIn(sdk, project, '/') }, { roots, elicit: () => ALLOW });
    assert.equal((await call('exec_command', GATED)).stdout, 'done\n');
    assert.equal((await call('server_info')).workspace, project.workspace);
  });
}
