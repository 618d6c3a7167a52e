// Client ID metadata documents, from a TLS server of the test's own on the loopback.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { test } from 'node:test';

import { CALLBACK, listen, logIn, makeCertificate, makeProvider, pageUrl, serveOAuth, until } from './authorize.js';
import { SDKS } from './connect.js';

const [KEY, CERTIFICATE] = makeCertificate();
const TRUSTING = { SSL_CERT_FILE: CERTIFICATE, CORDON_ALLOW_HOST: 'localhost' };

/** Each path serves a valid document, but for the fault that it is named after. */
async function serveDocuments(t) {
  const site = { connections: 0, requests: [] };
  const server = https.createServer({ key: fs.readFileSync(KEY), cert: fs.readFileSync(CERTIFICATE) }, (request, response) => {
    const name = request.url.slice(1);
    site.requests.push(name);
    if (name === 'silent') return;
    if (name === 'moved') response.writeHead(302, { Location: '/target' });
    if (name === 'missing') response.writeHead(404);
    if (name === 'uncached') response.setHeader('Cache-Control', 'no-store');
    const client_id = `https://${request.headers.host}/${name === 'impostor' ? 'another' : name}`;
    response.write(JSON.stringify({ client_id, client_name: 'Documented Agent', redirect_uris: [CALLBACK] }));
    response.end(' '.repeat(name === 'large' ? 17 * 1024 : 15 * 1024));
  });
  server.on('connection', () => site.connections++);
  site.port = await listen(t, server);
  site.id = (name, host = 'localhost') => `https://${host}:${site.port}/${name}`;
  return site;
}

const open = (cordon, client_id, more) => fetch(pageUrl(cordon.url, { client_id, ...more }), { redirect: 'manual' });

async function expectRefusal(cordon, id, logged) {
  const page = await open(cordon, id);
  assert.equal(page.status, 400);
  assert.doesNotMatch(await page.text(), logged, 'a stranger learns nothing about the network');
  await until(() => logged.test(cordon.logs()));
}

for (const sdk of SDKS) {
  test(`${sdk.name} is known by its document`, async (t) => {
    const site = await serveDocuments(t);
    const cordon = await serveOAuth(t, TRUSTING);
    const hasCurl = () => fs.readFileSync(`/proc/${cordon.pid}/maps`, 'utf8').includes('libcurl');
    assert.equal(hasCurl(), false);
    const provider = makeProvider({ clientMetadataUrl: site.id('client.json') });
    const call = await logIn(t, sdk, cordon.url, provider);
    assert.equal((await call('server_info')).ok, true);
    assert.equal(provider.kept.client.client_id, site.id('client.json'));
    assert.deepEqual(site.requests, ['client.json']);
    assert.equal(hasCurl(), true);
  });
}

test('a document must be small, prompt, in place and about itself', async (t) => {
  const site = await serveDocuments(t);
  const cordon = await serveOAuth(t, TRUSTING);
  const silent = expectRefusal(cordon, site.id('silent'), /timed out/);
  await expectRefusal(cordon, site.id('large'), /over 16 KiB/);
  await expectRefusal(cordon, site.id('moved'), /no redirect is followed/);
  await expectRefusal(cordon, site.id('missing'), /status is 404/);
  assert.match(await (await open(cordon, site.id('impostor'))).text(), /is not the document/);
  assert.match(await (await open(cordon, site.id('good'))).text(), /Documented Agent.*Described by <code>localhost:/);
  assert.equal((await open(cordon, site.id('good'), { redirect_uri: 'https://other.example/' })).status, 400);
  for (const name of ['impostor', 'uncached', 'uncached']) await open(cordon, site.id(name));
  await silent;
  assert.deepEqual(site.requests.sort(), 'good impostor impostor large missing moved silent uncached uncached'.split(' '));
});

test('the loopback is not reached unless the operator names it', async (t) => {
  const site = await serveDocuments(t);
  const cordon = await serveOAuth(t, { SSL_CERT_FILE: CERTIFICATE });
  await expectRefusal(cordon, site.id('good'), /--allow-host localhost/);
  await expectRefusal(cordon, site.id('good', '127.0.0.1'), /--allow-host 127.0.0.1/);
  assert.equal(site.connections, 0);
});

test('the certificate must be trusted, and for that host', async (t) => {
  const site = await serveDocuments(t);
  await expectRefusal(await serveOAuth(t, { CORDON_ALLOW_HOST: 'localhost' }), site.id('good'), /self.signed/);
  const cordon = await serveOAuth(t, { ...TRUSTING, CORDON_ALLOW_HOST: '127.0.0.1' });
  await expectRefusal(cordon, site.id('good', '127.0.0.1'), /target host name/);
  assert.deepEqual(site.requests, []);
});

test('the file of authorities may be replaced while the daemon runs', async (t) => {
  const site = await serveDocuments(t);
  const [, file] = makeCertificate();
  const cordon = await serveOAuth(t, { ...TRUSTING, SSL_CERT_FILE: file });
  await expectRefusal(cordon, site.id('good'), /self.signed|signature/);
  fs.copyFileSync(CERTIFICATE, `${file}.new`);
  fs.renameSync(`${file}.new`, file);
  assert.equal((await open(cordon, site.id('other'))).status, 200);
});

test("a document is fetched through the daemon's own proxy, unless it is on this machine", async (t) => {
  const site = await serveDocuments(t);
  const tunnels = [];
  const proxy = http.createServer().on('connect', (request, socket) => {
    tunnels.push([request.url, request.headers['proxy-authorization']]);
    const onward = net.connect(site.port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const [from, to] of [[socket, onward], [onward, socket]]) from.on('error', () => to.destroy()).pipe(to);
  });
  const cordon = await serveOAuth(t, { ...TRUSTING, HTTPS_PROXY: `http://me:pw@127.0.0.1:${await listen(t, proxy)}` });
  for (const host of ['localhost', 'site.test']) assert.equal((await open(cordon, site.id('good', host))).status, 200, cordon.logs());
  assert.deepEqual(tunnels, [[`site.test:${site.port}`, `Basic ${btoa('me:pw')}`]]);
});
