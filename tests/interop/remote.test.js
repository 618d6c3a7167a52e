// The parts of remote access together: OAuth, TLS, a proxy, the service, the audit log and the sandbox.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { test } from 'node:test';

import { PASSWORD, allow, connect, makeCertificate, makeProvider, serveOAuth, until } from './authorize.js';
import { SDKS, inTerminal, serveHttp } from './connect.js';
import { scratchFolder } from './machine.js';
import { makeProject } from './project.js';

const WAIT = { yield_time_ms: 45000 };
const TOKEN = 'a-token-from-the-settings';
const SYSTEMCTL = `#!/bin/sh
[ "$2" != show ] || echo "FragmentPath=$HOME/.config/systemd/user/$4"
`;

const bearer = (token) => ({ requestInit: { headers: { Authorization: `Bearer ${token}` } } });

/** Has `fetch` trust a certificate for localhost, and connect as `route` says whatever the URL's host is. */
function routeFetch(t, certificate, route) {
  t.mock.method(globalThis, 'fetch', async (...args) => {
    const request = new Request(...args);
    const { method, signal } = request;
    const options = { method, signal, headers: Object.fromEntries(request.headers), agent: false, ...route };
    const body = Buffer.from(await request.arrayBuffer());
    const sent = https.request(request.url, { ...options, ca: fs.readFileSync(certificate), servername: 'localhost' });
    const [answer] = await once(sent.on('error', () => {}).end(body), 'response');
    // Node 18's Readable.toWeb() throws when a reader cancels.
    const chunks = answer[Symbol.asyncIterator]();
    const stream = new ReadableStream({
      async pull(controller) {
        const { done, value } = await chunks.next();
        return done ? controller.close() : controller.enqueue(value);
      },
      cancel: () => answer.destroy(),
    });
    return new Response(stream, { status: answer.statusCode, headers: answer.headers });
  });
}

/** Runs a server for the length of the test. */
async function startServer(t, argv, options, isReady) {
  const child = spawn(argv[0], argv.slice(1), { ...options, stdio: ['ignore', 'ignore', 'pipe'] });
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  let log = '';
  child.stderr.on('data', (text) => (log += text));
  t.after(() => child.kill() && exited);
  await until(() => child.exitCode !== null || isReady(log));
  assert.equal(child.exitCode, null, log);
}

async function startNginx(t, locations) {
  const [key, certificate] = makeCertificate();
  const folder = scratchFolder();
  const socketPath = path.join(folder, 'socket');
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  fs.writeFileSync(
    path.join(folder, 'nginx.conf'),
    `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${temporary.join(' ')}
     server { listen unix:${socketPath} ssl; ssl_certificate ${certificate}; ssl_certificate_key ${key}; ${locations} } }`,
  );
  const argv = ['/usr/sbin/nginx', '-e', 'stderr', '-p', folder, '-c', 'nginx.conf'];
  await startServer(t, argv, {}, () => fs.existsSync(path.join(folder, 'nginx.pid')));
  routeFetch(t, certificate, { socketPath });
}

async function logInAt(t, sdk, base) {
  const [url, authProvider] = [new URL(`${base}/mcp`), makeProvider()];
  const transport = new sdk.Http(url, { authProvider });
  await assert.rejects(sdk.connect(transport), /Unauthorized/i);
  const { searchParams } = await allow(authProvider.kept.pages[0]);
  assert.equal(searchParams.get('iss'), base);
  await transport.finishAuth(searchParams.get('code'), base);
  return connect(t, sdk, url, { authProvider });
}

// The set-ups of docs/remote.md.
const PROXIES = {
  'https://cordon.example': (origin) => `location / { proxy_pass ${origin}; proxy_set_header X-Forwarded-For $remote_addr; }`,
  'https://cordon.example/app': (origin) =>
    `location /app/ { proxy_pass ${origin}/; } location ~ ^/\\.well-known/oauth-[a-z-]+/app(/mcp)?$ { proxy_pass ${origin}; }`,
};

for (const sdk of SDKS) {
  for (const [base, locations] of Object.entries(PROXIES)) {
    test(`${sdk.name} is allowed through nginx at ${base}`, async (t) => {
      const { url } = await serveOAuth(t, { CORDON_SERVER_URL: base, CORDON_TRUST_PROXY_HEADERS: '1' });
      await startNginx(t, locations(url.origin));
      const call = await logInAt(t, sdk, base);
      assert.equal((await call('exec_command', { cmd: 'echo through', ...WAIT })).stdout, 'through\n');
    });
  }
}

for (const tier of ['full', 'landlock']) {
  test(`a service with OAuth and TLS starts from its units, audits callers and keeps its secrets (${tier})`, async (t) => {
    const project = makeProject();
    const { HOME } = project.env;
    const [key, certificate] = makeCertificate();
    const [bin, password, log] = [scratchFolder(), path.join(HOME, 'password'), path.join(HOME, 'audit.jsonl')];
    fs.writeFileSync(path.join(bin, 'systemctl'), SYSTEMCTL, { mode: 0o755 });
    fs.writeFileSync(password, PASSWORD);
    project.env.PATH = `${bin}:${project.env.PATH}`;
    const flags = `--auth-mode oauth --oauth-password-file ../home/password --tls-cert ${certificate} --tls-key ${key}
                   --audit-log ${log} --sandbox ${tier} --permission-mode dangerous`;
    const installed = JSON.parse(inTerminal(project, 'service', 'install', '--json', ...flags.split(/\s+/)));

    const unit = (name) => fs.readFileSync(path.join(HOME, '.config/systemd/user', name), 'utf8');
    const setting = (name, field) => new RegExp(`^${field}=:?(.*)$`, 'm').exec(unit(name))[1];
    const environmentFile = setting(installed.service_unit, 'EnvironmentFile');
    const variables = [...fs.readFileSync(environmentFile, 'utf8').matchAll(/^(\w+)="(.*)"$/gm)];
    const argv = ['systemd-socket-activate', `--listen=${setting(installed.socket_unit, 'ListenStream')}`];
    argv.push(...variables.map(([, name, value]) => `--setenv=${name}=${value}`));
    argv.push(...setting(installed.service_unit, 'ExecStart').split(' '));
    await startServer(t, argv, { cwd: '/', env: { PATH: process.env.PATH } }, (text) => text.includes('Listening on'));
    routeFetch(t, certificate, {});

    const url = new URL(installed.url);
    const byGrant = await logInAt(t, SDKS[1], url.origin);
    const byToken = await connect(t, SDKS[0], url, bearer(installed.token));
    await byToken('list_dir');
    const states = path.join(HOME, '.local/state/cordon');
    const state = fs.readdirSync(states).find((name) => fs.existsSync(path.join(states, name, 'tokens.db')));
    const stores = ['tokens.db', 'oauth.db'].map((name) => path.join(states, state, name));
    const secrets = [password, key, log, environmentFile, ...stores];
    assert.ok(secrets.every((file) => fs.statSync(file).size > 0));
    fs.writeFileSync(path.join(project.workspace, 'peek.sh'), `for f in test.sh ${secrets.join(' ')}; do grep -al . $f; done`);
    assert.equal((await byGrant('exec_command', { cmd: 'sh peek.sh', ...WAIT })).stdout, 'test.sh\n');

    const [grant] = JSON.parse(inTerminal(project, 'token', 'list', '--json')).oauth_grants;
    const records = fs.readFileSync(log, 'utf8').trim().split('\n').map((line) => JSON.parse(line));
    assert.deepEqual(records.map((record) => record.caller), ['token:service', 'token:service', grant.name, grant.name]);
  });
}

test('no grant opens a file that configures Cordon, or the audit log', async (t) => {
  const project = makeProject();
  const inOwnFolder = (text) => {
    const file = path.join(scratchFolder(), 'file');
    fs.writeFileSync(file, text);
    return file;
  };
  const files = {
    CORDON_AUTH_TOKEN_FILE: inOwnFolder(TOKEN),
    CORDON_OAUTH_PASSWORD_FILE: inOwnFolder(PASSWORD),
    CORDON_CONFIG: inOwnFolder('oauth_mode = true'),
    CORDON_AUDIT_LOG: inOwnFolder(''),
  };
  const link = path.join(scratchFolder(), 'link');
  fs.symlinkSync(files.CORDON_AUTH_TOKEN_FILE, link);
  const { url, stop } = await serveHttp(project, { ...files, CORDON_AUTH_TOKEN_FILE: link });
  t.after(stop);
  const call = await connect(t, SDKS[0], url, bearer(TOKEN));
  async function readWithGrant(file, ...approval) {
    const command = { cmd: `cat ${file}` };
    const request = { tool_name: 'exec_command', permission: 'filesystem_escape', reason: 'Look', arguments: command };
    const { request_id } = await call('request_permissions', { ...request, path: path.dirname(file) });
    inTerminal(project, 'permissions', 'approve', request_id, ...approval);
    return call('exec_command', { ...command, ...WAIT });
  }
  assert.equal((await readWithGrant(inOwnFolder('harmless'))).stdout, 'harmless');
  for (const [name, file] of Object.entries(files)) {
    assert.match((await readWithGrant(file)).error?.message ?? name, /would let commands read/);
  }
  assert.match((await readWithGrant(link, '--writable')).error.message, /would let commands change/);
});

test('a token does not stay in the command line', async (t) => {
  for (const flags of [['--auth-token', TOKEN], [`--auth-token=${TOKEN}`]]) {
    const { url, stop, pid } = await serveHttp(makeProject(), {}, '0', flags);
    t.after(stop);
    assert.match(fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8'), /--auth-token.\*+.$/);
    const call = await connect(t, SDKS[0], url, bearer(TOKEN));
    assert.equal((await call('server_info')).auth_enabled, true);
  }
});

test('a token holder can grant itself a path only where its prompts are trusted', async (t) => {
  const file = path.join(scratchFolder(), 'file');
  for (const [settings, expected] of [
    [{ CORDON_ASK_TIMEOUT: '3600', CORDON_TRUST_HTTP_PROMPTS: 'true' }, 'changed\n'],
    [{ CORDON_ASK_TIMEOUT: '3600' }, 'as it was'],
    [{ CORDON_ASK_TIMEOUT: '0', CORDON_TRUST_HTTP_PROMPTS: 'true' }, 'as it was'],
  ]) {
    fs.writeFileSync(file, 'as it was');
    const { url, stop } = await serveHttp(makeProject(), { CORDON_AUTH_TOKEN: TOKEN, ...settings });
    t.after(stop);
    const elicit = () => ({ action: 'accept', content: { decision: 'Allow once', writable: true } });
    const { client, callTool } = await SDKS[1].connect(new SDKS[1].Http(url, bearer(TOKEN)), { elicit });
    t.after(() => client.close());
    const command = { cmd: `echo changed > ${file}` };
    const request = { tool_name: 'exec_command', permission: 'filesystem_escape', reason: 'Look', arguments: command, path: file };
    await callTool({ name: 'request_permissions', arguments: request });
    await callTool({ name: 'exec_command', arguments: { ...command, ...WAIT } });
    assert.equal(fs.readFileSync(file, 'utf8'), expected);
  }
});
