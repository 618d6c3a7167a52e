// An OAuth client's memory, and a person at the consent page.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import path from 'node:path';

import { serveHttp } from './connect.js';
import { scratchFolder } from './machine.js';
import { makeProject } from './project.js';

export const PASSWORD = 'pässword & more+';
export const CALLBACK = 'http://127.0.0.1/callback';

/** Starts Cordon with OAuth for the length of the test. `restart` keeps the port, and `logs` has every run's. */
export async function serveOAuth(t, more = {}, project = makeProject()) {
  const env = { CORDON_OAUTH_MODE: '1', CORDON_OAUTH_PASSWORD: PASSWORD, CORDON_LOG_LEVEL: 'debug', ...more };
  const runs = [await serveHttp(project, env)];
  t.after(() => runs.at(-1).stop());
  const { url, pid } = runs[0];
  async function restart() {
    await runs.at(-1).stop();
    runs.push(await serveHttp(project, env, url.port));
  }
  return { project, url, pid, restart, logs: () => runs.map((run) => run.log()).join('') };
}

/** Has a server of the test's own listen on the loopback, and gives its port. */
export async function listen(t, server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  return server.address().port;
}

/** The files of a new key and its self-signed certificate for localhost and site.test. */
export function makeCertificate() {
  const folder = scratchFolder();
  const [key, certificate] = ['key.pem', 'certificate.pem'].map((name) => path.join(folder, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost'.split(' ');
  const names = ['-addext', 'subjectAltName=DNS:localhost,DNS:site.test'];
  execFileSync('openssl', [...request, ...names, '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  return [key, certificate];
}

export async function until(condition) {
  for (let tries = 0; !(await condition()); tries++) {
    assert.ok(tries < 1200, `never came true: ${condition}`);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
}

/** Both official clients take this. It registers no port and then uses one, as command-line clients do. */
export function makeProvider({ redirectUrl = 'http://127.0.0.1:49152/callback', metadata, client, clientMetadataUrl } = {}) {
  const kept = { client, pages: [], tokens: [] };
  return {
    kept,
    redirectUrl,
    clientMetadataUrl,
    clientMetadata: {
      client_name: 'Interop Agent',
      redirect_uris: [CALLBACK],
      grant_types: ['authorization_code', 'refresh_token', 'urn:ietf:params:oauth:grant-type:device_code'],
      token_endpoint_auth_method: 'none',
      ...metadata,
    },
    state: () => 'a state/+&',
    clientInformation: () => kept.client,
    saveClientInformation: (information) => void (kept.client = information),
    tokens: () => kept.tokens.at(-1),
    saveTokens: (tokens) => void kept.tokens.push(tokens),
    redirectToAuthorization: (page) => void kept.pages.push(page),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  };
}

/** Opens the page and allows the client, without a browser. Gives the URL that Cordon redirects to. */
export async function allow(url, password = PASSWORD) {
  const page = await fetch(url, { redirect: 'manual' });
  const html = await page.text();
  assert.equal(page.status, 200, html);
  const answer = await fetch(url, {
    method: 'POST',
    redirect: 'manual',
    headers: { Cookie: page.headers.get('Set-Cookie').split(';')[0], Origin: url.origin },
    body: new URLSearchParams({ form_token: /name="form_token" value="(\w+)"/.exec(html)[1], password, decision: 'allow' }),
  });
  assert.equal(answer.status, 303);
  return new URL(answer.headers.get('Location'));
}

/** Gives a function that calls a tool. */
export async function connect(t, sdk, url, options) {
  const { client, callTool } = await sdk.connect(new sdk.Http(url, options));
  t.after(() => client.close());
  return async (name, args = {}) => (await callTool({ name, arguments: args })).structuredContent;
}

/** From the first 401 to a connected client. `consent` takes the page's URL and gives the redirect's. */
export async function logIn(t, sdk, url, authProvider, consent = allow) {
  const transport = new sdk.Http(url, { authProvider });
  await assert.rejects(sdk.connect(transport), /Unauthorized/i);
  const { searchParams } = await consent(authProvider.kept.pages.at(-1));
  assert.equal(searchParams.get('state'), authProvider.state());
  assert.equal(searchParams.get('iss'), url.origin);
  authProvider.kept.code = searchParams.get('code');
  await transport.finishAuth(searchParams.get('code'), searchParams.get('iss'));
  return connect(t, sdk, url, { authProvider });
}

/** A request for the consent page, as a client would build it. */
export function pageUrl(url, parameters) {
  const query = new URLSearchParams({
    response_type: 'code',
    code_challenge: 'E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM',
    code_challenge_method: 'S256',
    ...parameters,
  });
  return new URL(`/oauth/authorize?${query}`, url);
}
