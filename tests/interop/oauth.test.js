import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { CALLBACK, PASSWORD, allow, connect, logIn, makeProvider, serveOAuth, until } from './authorize.js';
import { SDKS, inTerminal, serveHttp } from './connect.js';
import { makeProject } from './project.js';

const WAIT = { yield_time_ms: 45000 };
const CLIENT_SECRET = 'a-secret+of/the=desk';

const bearer = (token) => ({ requestInit: { headers: { Authorization: `Bearer ${token}` } } });

function ping(url, token) {
  return fetch(url, {
    method: 'POST',
    headers: { ...(token && { Authorization: `Bearer ${token}` }), 'Content-Type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'ping' }),
  });
}

for (const sdk of SDKS) {
  test(`${sdk.name} registers, is allowed, and refreshes across a restart`, async (t) => {
    const { url, restart } = await serveOAuth(t, { CORDON_OAUTH_TOKEN_TTL: '3' });
    const provider = makeProvider();
    const { kept } = provider;
    const expiry = () => until(async () => (await ping(url, kept.tokens.at(-1).access_token)).status === 401);
    const call = await logIn(t, sdk, url, provider);
    const { command_id } = await call('exec_command', { cmd: 'head -n 1', tty: true, yield_time_ms: 0 });

    await expiry();
    const answered = await call('write_stdin', { command_id, chars: 'still mine\n', ...WAIT });
    assert.match(answered.stdout, /still mine/, 'the command belongs to the grant, not to one token');

    await expiry();
    await restart();
    const before = kept.tokens.at(-1);
    assert.match((await call('read_file', { path: 'AGENTS.md' })).content, /Run the tests/);
    assert.notEqual(kept.tokens.at(-1).refresh_token, before.refresh_token);
    assert.equal(kept.pages.length, 1, 'the person was asked once');
  });

  test(`${sdk.name} is a pre-registered client, and no secret gets out`, async (t) => {
    const { url, logs } = await serveOAuth(t, {
      CORDON_OAUTH_MODE: '',
      CODING_TOOLS_MCP_AUTH_MODE: 'oauth',
      CODING_TOOLS_MCP_OAUTH_CLIENT_ID: 'desk',
      CODING_TOOLS_MCP_OAUTH_CLIENT_SECRET: CLIENT_SECRET,
      CODING_TOOLS_MCP_OAUTH_REDIRECT_URIS: `https://desk.example/back, ${CALLBACK}`,
      CORDON_SHELL_ENV_INHERIT: 'all',
      CORDON_PERMISSION_MODE: 'trusted',
      HARMLESS: 'inherited',
    });
    const provider = makeProvider({ client: { client_id: 'desk', client_secret: CLIENT_SECRET, issuer: url.origin } });
    const call = await logIn(t, sdk, url, provider);
    const { stdout } = await call('exec_command', { cmd: 'env; cat /proc/[0-9]*/environ', ...WAIT });
    assert.match(stdout, /HARMLESS=inherited/);
    assert.match(logs(), /allowed oauth:desk-/);

    const { code, verifier, tokens } = provider.kept;
    for (const secret of [PASSWORD, CLIENT_SECRET, code, verifier, tokens[0].access_token, tokens[0].refresh_token]) {
      assert.ok(!(stdout + logs()).includes(secret), secret);
    }
  });
}

test("an idle process's old refresh token costs the client neither its grant nor its commands", async (t) => {
  const { url, logs } = await serveOAuth(t, { CORDON_OAUTH_REFRESH_GRACE: '1' });
  const provider = makeProvider();
  const call = await logIn(t, SDKS[0], url, provider);
  const { command_id } = await call('exec_command', { cmd: 'head -n 1', tty: true, yield_time_ms: 0 });
  const refresh = async ({ refresh_token }) => {
    const body = new URLSearchParams({ grant_type: 'refresh_token', client_id: provider.kept.client.client_id, refresh_token });
    return (await fetch(new URL('/oauth/token', url), { method: 'POST', body })).json();
  };
  const [old] = provider.kept.tokens;
  const fresh = await refresh(old);
  await until(async () => (await refresh(old)).error === 'invalid_grant');
  await until(() => /old refresh token .* `cordon token revoke oauth:/.test(logs()));
  assert.equal((await ping(url, (await refresh(fresh)).access_token)).status, 200);
  assert.match((await call('write_stdin', { command_id, chars: 'alive\n', ...WAIT })).stdout, /alive\s+alive/);
});

test('grants work beside bearer tokens, and end from the terminal', async (t) => {
  const { url, project } = await serveOAuth(t, { CORDON_AUTH_TOKEN: 'a-token-from-the-settings' });
  const named = inTerminal(project, 'token', 'create', 'laptop').trim();
  const provider = makeProvider({ metadata: { token_endpoint_auth_method: 'client_secret_post' } });
  const call = await logIn(t, SDKS[1], url, provider);
  const { command_id } = await call('exec_command', { cmd: 'cat', tty: true, yield_time_ms: 0 });
  for (const token of [named, 'a-token-from-the-settings']) {
    const other = await connect(t, SDKS[0], url, bearer(token));
    assert.equal((await other('server_info')).auth_enabled, true);
    assert.equal((await other('kill_command', { command_id })).error.code, 'COMMAND_NOT_FOUND');
  }

  const { access_token } = provider.kept.tokens[0];
  const second = await serveHttp(project, { CORDON_OAUTH_MODE: '1', CORDON_OAUTH_PASSWORD: PASSWORD });
  t.after(second.stop);
  assert.equal((await ping(url, access_token)).status, 200);
  assert.equal((await ping(second.url, access_token)).status, 401, 'another URL is another audience');

  const [grant] = JSON.parse(inTerminal(project, 'token', 'list', '--json')).oauth_grants;
  assert.equal(grant.client_name, 'Interop Agent');
  assert.match(inTerminal(project, 'token', 'list'), new RegExp(`${grant.name} .*127.0.0.1:49152[^]*laptop`));
  inTerminal(project, 'token', 'revoke', grant.name);
  assert.throws(() => inTerminal(project, 'token', 'revoke', grant.name), /no OAuth grant/);

  const refused = await ping(url, access_token);
  assert.equal(refused.status, 401);
  assert.match(refused.headers.get('WWW-Authenticate'), /invalid_token/);
  const [, metadata] = /resource_metadata="([^"]+)"/.exec(refused.headers.get('WWW-Authenticate'));
  assert.equal((await (await fetch(metadata)).json()).resource, url.href);
  for (let i = 0; i < 20; i++) assert.equal((await ping(url, access_token)).status, 401, 'only a 401 leads to a refresh');
  assert.equal((await ping(url, named)).status, 200);
});

test('without a password, one is made and shown once', async (t) => {
  const { url, logs } = await serveOAuth(t, { CORDON_OAUTH_PASSWORD: '' });
  const [, password] = /password for this run is (\w+)/.exec(logs());
  const call = await logIn(t, SDKS[0], url, makeProvider(), (page) => allow(page, password));
  assert.ok(!JSON.stringify([await call('server_info'), await call('exec_command', { cmd: 'env' })]).includes(password));
  assert.equal(logs().split(password).length, 2);
});

test('the password may be in a file as Windows saves it', async (t) => {
  const project = makeProject();
  const file = path.join(project.env.HOME, 'password');
  fs.writeFileSync(file, `\ufeff${PASSWORD}\r\n`);
  const { url } = await serveOAuth(t, { CORDON_OAUTH_PASSWORD: '', CORDON_OAUTH_PASSWORD_FILE: file }, project);
  assert.equal((await ping(url)).status, 401);
  const call = await logIn(t, SDKS[0], url, makeProvider());
  assert.equal((await call('server_info')).ok, true);
});

test('settings that cannot work stop the start, and say why', async (t) => {
  const project = makeProject();
  const [inside, utf16] = [path.join(project.workspace, 'password'), path.join(project.env.HOME, 'password')];
  fs.writeFileSync(inside, PASSWORD);
  fs.writeFileSync(utf16, `\ufeff${PASSWORD}`, 'utf16le');
  for (const [env, message] of [
    [{ CORDON_OAUTH_PASSWORD: 'hunter2' }, /CORDON_OAUTH_PASSWORD must give 8 or more characters\.\n$/],
    [{ CORDON_OAUTH_PASSWORD_FILE: inside }, /Commands could change/],
    [{ CORDON_OAUTH_PASSWORD_FILE: utf16 }, /UTF-16.*Save it as UTF-8/],
    [{ CORDON_OAUTH_TOKEN_TTL: '1h' }, /must be 1 to \d+ seconds/],
    [{ CORDON_OAUTH_CLIENT_SECRET: CLIENT_SECRET }, /CORDON_OAUTH_CLIENT_ID/],
    [{ CORDON_SERVER_URL: 'http://cordon.example' }, /OAuth needs an https --server-url/],
    [{ CORDON_OAUTH_CLIENT_ID: 'desk' }, /CORDON_OAUTH_REDIRECT_URIS/],
    [{ CORDON_OAUTH_CLIENT_ID: 'desk', CORDON_OAUTH_REDIRECT_URIS: 'http://desk.example/' }, /must use https/],
  ]) {
    await assert.rejects(serveOAuth(t, env, project), message);
  }
});
