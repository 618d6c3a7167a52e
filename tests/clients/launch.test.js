// @ts-check
// Under `cordon launch` the whole client runs in the sandbox, with its own tools, and never has its key.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import tls from 'node:tls';

import { converse, programAt } from './conversation.js';
import { CORDON, install } from './cordon.js';
import { DRIVERS } from './drivers/index.js';
import { serveModel } from './model.js';
import { projectWith, writeFiles } from './project.js';

/**
 * @typedef {import('./conversation.js').Driver} Driver
 * @typedef {import('./conversation.js').Model} Model
 * @typedef {import('./project.js').Project} Project
 *
 * @typedef {object} Launch
 * @property {string} program Its name on PATH.
 * @property {string} key The variable that holds its key.
 * @property {(line: string) => import('./model.js').Call} shell A call of its own shell tool.
 * @property {(args: string[]) => string[]} resume Makes its arguments continue the last conversation.
 * @property {RegExp} [ready] What its terminal interface shows once it takes a prompt.
 */

const KEY = 'sk-the-made-up-key-of-these-tests-0123456789';

/** @type {Record<string, Launch>} */
const LAUNCHES = {
  'claude-code': {
    program: 'claude',
    key: 'ANTHROPIC_API_KEY',
    shell: (command) => ({ name: 'Bash', input: { command } }),
    resume: (args) => ['--continue', ...args],
    ready: /for shortcuts|shift\+tab/,
  },
  codex: {
    program: 'codex',
    key: 'SCRIPTED_API_KEY',
    shell: (cmd) => ({ name: 'exec', input: `text(await tools.exec_command(${JSON.stringify({ cmd })}));` }),
    resume: ([exec, ...rest]) => [exec, 'resume', '--last', ...rest],
    // It shows its prompt earlier, but sends nothing until it has named its model.
    ready: / default · /,
  },
  gemini: {
    program: 'gemini',
    key: 'GEMINI_API_KEY',
    shell: (command) => ({ name: 'run_shell_command', input: { command } }),
    resume: (args) => ['--resume', 'latest', ...args],
    ready: /Type your message/,
  },
  opencode: {
    program: 'opencode',
    key: 'ANTHROPIC_API_KEY',
    shell: (command) => ({ name: 'bash', input: { command, description: 'Run' } }),
    resume: ([run, ...rest]) => [run, '--continue', ...rest],
  },
};

/**
 * @param {Project} project
 * @param {string} program
 * @param {string[]} args
 */
const run = ({ workspace, env }, program, ...args) => execFileSync(program, args, { cwd: workspace, env }).toString();

/**
 * A project whose user has the client on PATH.
 * @param {Driver} driver
 */
function projectFor(driver) {
  const project = projectWith({ '.env': 'PASSWORD=a-made-up-password\n' });
  const folder = path.join(project.home, '.local/bin');
  fs.mkdirSync(folder, { recursive: true });
  fs.symlinkSync(programAt(driver.command('', '').program), path.join(folder, LAUNCHES[driver.name].program));
  project.env.PATH = `${folder}:${project.env.PATH}`;
  return project;
}

/**
 * The same client, started by Cordon.
 * @param {Driver} driver
 * @param {(args: string[]) => string[]} change
 * @returns {Driver}
 */
const launched = (driver, change = (args) => args) => ({
  ...driver,
  configure(project, url) {
    driver.configure(project, url);
    const file = path.join(project.home, '.config/opencode/opencode.json');
    if (fs.existsSync(file)) fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace('made-up', KEY));
  },
  command(prompt, url) {
    const { args, env } = driver.command(prompt, url);
    const withKey = { ...env, [LAUNCHES[driver.name].key]: KEY };
    return { program: CORDON, args: ['launch', driver.client, '--', ...change(args)], env: withKey };
  },
});

/**
 * Starts the client's terminal interface in a tmux server of the test's own.
 * @param {import('node:test').TestContext} t
 * @param {Driver} driver
 * @param {Project} project
 * @param {string} url
 */
function startTerminal(t, driver, project, url) {
  const { program, args, env } = launched(driver, () => []).command('', url);
  const socket = path.join(project.home, 'tmux');
  const terminal = { ...project, env: { ...project.env, ...env } };
  const tmux = (/** @type {string[]} */ ...words) => run(terminal, 'tmux', '-S', socket, '-f', '/dev/null', ...words);
  tmux('new-session', '-d', '-x', '120', '-y', '40', 'sh', '-c', '"$@"; echo "status $?"; cat', 'sh', program, ...args);
  t.after(() => tmux('kill-server'));
  return {
    /** @param {string} text */
    async enter(text) {
      tmux('send-keys', '-l', text);
      // A line end that follows at once is taken for part of a paste.
      await sleep(1000);
      tmux('send-keys', 'Enter');
    },
    async suspend() {
      tmux('send-keys', 'C-z');
      await sleep(1000);
    },
    /** @param {RegExp} pattern */
    async shows(pattern) {
      const screen = () => tmux('capture-pane', '-p');
      for (let tries = 0; tries < 120 && !pattern.test(screen()); ++tries) await sleep(250);
      assert.match(screen(), pattern);
    },
  };
}

/**
 * A user who has named no base URL, with each way in which the client keeps a login.
 * @type {{client: string, host: string, files: Record<string, string>, env?: object}[]}
 */
const LOGINS = [
  { client: 'claude-code', host: 'api.anthropic.com', files: {}, env: { ANTHROPIC_API_KEY: KEY } },
  {
    client: 'claude-code',
    host: 'api.anthropic.com',
    files: { '.claude/.credentials.json': JSON.stringify({ claudeAiOauth: { accessToken: KEY } }) },
  },
  {
    client: 'claude-code',
    host: 'api.anthropic.com',
    files: { '.claude/settings.json': JSON.stringify({ apiKeyHelper: 'cat ~/key' }), key: KEY },
  },
  { client: 'codex', host: 'api.openai.com', files: {}, env: { OPENAI_API_KEY: KEY } },
  {
    client: 'codex',
    host: 'chatgpt.com',
    files: { '.codex/auth.json': JSON.stringify({ tokens: { access_token: KEY, account_id: 'made-up' } }) },
  },
  {
    client: 'gemini',
    host: 'generativelanguage.googleapis.com',
    files: { '.gemini/.env': `GEMINI_API_KEY=${KEY}\r\n` },
    env: { GEMINI_CLI_TRUST_WORKSPACE: 'true' },
  },
  {
    client: 'opencode',
    host: 'api.anthropic.com',
    files: {
      '.local/share/opencode/auth.json': JSON.stringify({ anthropic: { type: 'api', key: KEY } }),
      '.config/opencode/opencode.jsonc': '{ // Mine\n"model": "anthropic/claude-sonnet-4-5" }',
    },
  },
];

/**
 * Gives Cordon a proxy of the test's own, which answers for `host` with a made-up certificate.
 * @param {import('node:test').TestContext} t
 * @param {Project} project
 * @param {string} host
 * @param {() => string} modelUrl
 */
async function standInFor(t, project, host, modelUrl) {
  const [key, cert] = ['host.key', 'host.pem'].map((name) => path.join(project.home, name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${host}`.split(' ');
  const names = ['-addext', `subjectAltName=DNS:${host}`];
  execFileSync('openssl', [...request, ...names, '-keyout', key, '-out', cert], { stdio: 'pipe' });
  const identity = { isServer: true, key: fs.readFileSync(key), cert: fs.readFileSync(cert) };
  const proxy = http.createServer().on('connect', (_request, socket) => {
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    const secured = new tls.TLSSocket(socket, identity);
    const model = net.connect(Number(new URL(modelUrl()).port), '127.0.0.1');
    for (const end of [secured, model]) end.on('error', () => end.destroy());
    secured.pipe(model).pipe(secured);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  const { port } = /** @type {net.AddressInfo} */ (proxy.address());
  Object.assign(project.env, { https_proxy: `http://127.0.0.1:${port}`, SSL_CERT_FILE: cert });
}

for (const driver of DRIVERS.filter(({ name }) => name in LAUNCHES)) {
  const { shell, resume, ready } = LAUNCHES[driver.name];

  describe(`launch ${driver.name}`, () => {
    test('in an installed project it commits without its key, and resumes the conversation', async () => {
      const project = projectFor(driver);
      const search = `grep -rsl '[${KEY[0]}]${KEY.slice(1)}' ~/.[a-z]* /tmp /proc/*/environ /proc/*/cmdline`;
      writeFiles(project.workspace, { 'search.sh': `echo found=$(${search} | wc -l)` });
      const work = async (/** @type {Model} */ model) => {
        const output = async (/** @type {string} */ line) => (await model.callClient(shell(line))).text;
        assert.ok(model.headers().some((value) => value.endsWith(KEY)));
        assert.ok(!model.headers().some((value) => value.includes('CordonPlace')));
        assert.match(await output('printenv CORDON_SANDBOX'), /full/);
        assert.match(await output('sh search.sh'), /found=0/);
        assert.doesNotMatch(await output('sh -c "cat .en?"'), /a-made-up-password/);
        const said = await output('touch made.txt && git add made.txt && git commit -m "Made inside"');
        assert.equal(run(project, 'git', 'log', '-1', '--format=%s'), 'Made inside\n', said);
      };
      await converse(launched(driver), project, work, () => {
        install(project, driver.client);
        install(project, driver.client, '--user');
      });
      assert.match(run(project, CORDON, 'history'), new RegExp(`cordon launch ${driver.client}`));
      assert.doesNotMatch(run(project, CORDON, 'status'), /Waiting for you/);
      assert.equal(spawnSync('grep', ['-rlF', KEY, '.cache', '.local/state'], { cwd: project.home }).stdout.length, 0);

      const recall = async (/** @type {Model} */ model) => assert.match(model.context().join(), /Made inside/);
      await converse(launched(driver, resume), project, recall, () => {});
    });

    for (const { host, files, env } of LOGINS.filter(({ client }) => client === driver.name)) {
      test(`it reaches ${host} over TLS with the key in ${Object.keys({ ...files, ...env })[0]}`, async (t) => {
        const project = projectFor(driver);
        let modelUrl = '';
        await standInFor(t, project, host, () => modelUrl);
        /** @type {Driver} */
        const usual = {
          ...driver,
          api: { ...driver.api, isTurn: (asked) => driver.api.isTurn(asked.replace('/backend-api/codex', '/v1')) },
          configure(_project, url) {
            modelUrl = url;
            writeFiles(project.home, files);
          },
          command: (prompt) => ({ ...launched(driver).command(prompt, ''), env: env ?? {} }),
        };
        const check = async (/** @type {Model} */ model) => {
          assert.ok(model.headers().includes(host));
          assert.equal(model.headers().filter((value) => value.endsWith(KEY)).length, 1);
        };
        await converse(usual, project, check, () => {});
        assert.doesNotMatch(run(project, CORDON, 'status'), /Waiting for you/);
      });
    }

    if (!ready) return;
    test('its terminal interface outlives Ctrl-Z, answers a prompt and ends', { timeout: 180_000 }, async (t) => {
      const project = projectFor(driver);
      const server = await serveModel(driver.api);
      t.after(server.close);
      driver.configure(project, server.url);
      const trusted = { projects: { [project.workspace]: { hasTrustDialogAccepted: true } } };
      writeFiles(project.home, { '.claude.json': JSON.stringify(trusted) });
      const answerAll = async () => {
        for (;;) (await server.nextTurn()).answer(driver.api.say('The scripted answer.'));
      };
      const terminal = startTerminal(t, driver, project, server.url);
      await terminal.shows(ready);
      await terminal.suspend();
      await terminal.enter('Say something');
      await Promise.race([answerAll(), terminal.shows(/The scripted answer/)]);
      await terminal.enter(driver.name === 'claude-code' ? '/exit' : '/quit');
      await terminal.shows(/status 0/);
    });
  });
}
