// The consent page in headless Chromium. `./dev browser` runs this.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';

import { chromium } from 'playwright-core';

import { CALLBACK, PASSWORD, listen, logIn, makeCertificate, makeProvider, pageUrl, serveOAuth } from './authorize.js';
import { SDKS } from './connect.js';

const executablePath = process.env.PATH.split(':')
  .map((folder) => path.join(folder, 'chromium'))
  .find((file) => fs.existsSync(file));
assert.ok(executablePath, 'chromium is not on PATH');
const browser = await chromium.launch({
  executablePath,
  args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
after(() => browser.close());

async function newPage(t, options) {
  const page = await browser.newPage({ viewport: { width: 900, height: 800 }, ...options });
  page.setDefaultTimeout(120000);
  t.after(() => page.close());
  return page;
}

async function screenshot(page, name) {
  const folder = process.env.INTEROP_SCREENSHOTS;
  if (folder) await page.screenshot({ path: path.join(folder, `${name}.png`), fullPage: true });
}

/** Another origin on the loopback: the client's, or a hostile one. */
async function serveSite(t, html = 'Done') {
  const requests = [];
  const server = http.createServer((request, response) => {
    requests.push(request);
    response.setHeader('Content-Type', 'text/html').end(html);
  });
  return { origin: `http://127.0.0.1:${await listen(t, server)}`, requests };
}

async function register(url, metadata) {
  const body = JSON.stringify({ redirect_uris: [CALLBACK], ...metadata });
  return (await (await fetch(new URL('/oauth/register', url), { method: 'POST', body })).json()).client_id;
}

test('a person mistypes, then allows, and the browser reaches a loopback port', async (t) => {
  const { url, project } = await serveOAuth(t);
  const site = await serveSite(t);
  const page = await newPage(t);
  const complaints = [];
  page.on('console', (message) => /Content.Security.Policy/i.test(message.text()) && complaints.push(message.text()));

  const call = await logIn(t, SDKS[1], url, makeProvider({ redirectUrl: `${site.origin}/callback` }), async (start) => {
    await page.goto(start.href);
    const shown = await page.locator('#client, #redirect, #workspace, #mode').allTextContents();
    assert.deepEqual(shown, ['Interop Agent', new URL(site.origin).host, project.workspace, 'safe']);
    await screenshot(page, 'light');
    await page.getByLabel('Cordon password').fill('not this one');
    await page.getByRole('button', { name: 'Allow' }).click();
    assert.equal(await page.getByRole('alert').textContent(), 'That is not the password.');
    await page.emulateMedia({ colorScheme: 'dark' });
    await screenshot(page, 'dark');
    await page.getByLabel('Cordon password').fill(PASSWORD);
    await page.keyboard.press('Enter');
    await page.waitForURL(`${site.origin}/callback?*`);
    return new URL(page.url());
  });
  assert.equal((await call('server_info')).ok, true);
  assert.deepEqual([site.requests[0].method, site.requests[0].headers.referer], ['GET', undefined]);
  assert.deepEqual(complaints, []);
});

test('the form works over https, with two tabs open', async (t) => {
  const [CORDON_TLS_KEY, CORDON_TLS_CERT] = makeCertificate();
  const client = { CORDON_OAUTH_CLIENT_ID: 'desk', CORDON_OAUTH_REDIRECT_URIS: CALLBACK };
  const { url } = await serveOAuth(t, { CORDON_TLS_KEY, CORDON_TLS_CERT, ...client });
  const site = await serveSite(t);
  const context = await browser.newContext({ ignoreHTTPSErrors: true });
  context.setDefaultTimeout(120000);
  t.after(() => context.close());
  const tabs = [await context.newPage(), await context.newPage()];
  for (const tab of tabs) await tab.goto(pageUrl(url, { client_id: 'desk', redirect_uri: `${site.origin}/callback` }).href);
  for (const tab of tabs) {
    await tab.getByLabel('Cordon password').fill(PASSWORD);
    await tab.getByRole('button', { name: 'Allow' }).click();
    await tab.waitForURL(`${site.origin}/callback?code=*`);
    assert.equal(new URL(tab.url()).searchParams.get('iss'), `https://${url.host}`);
  }
});

test('a hostile name stays text on a small screen, and Deny needs no password', async (t) => {
  const { url } = await serveOAuth(t, { CORDON_PERMISSION_MODE: 'dangerous' });
  const site = await serveSite(t);
  const client_id = await register(url, { client_name: `</bdi><img src=x onerror=alert(1)>\u202e${'W'.repeat(200)}` });
  const page = await newPage(t, { viewport: { width: 320, height: 640 } });
  await page.goto(pageUrl(url, { client_id, redirect_uri: `${site.origin}/callback` }).href);
  assert.match(await page.locator('#client').textContent(), /^<\/bdi><img .*\\u\{202e\}W+\.\.\.$/);
  assert.equal(await page.locator('img, script').count(), 0);
  assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320);
  await screenshot(page, 'small');
  await page.getByRole('button', { name: 'Deny' }).click();
  await page.waitForURL(`${site.origin}/callback?error=access_denied*`);

  await page.setViewportSize({ width: 900, height: 500 });
  await page.goto(pageUrl(url, { client_id, redirect_uri: `${site.origin}/elsewhere` }).href);
  assert.match(await page.locator('#problem').textContent(), /redirect URI is not one/);
  await screenshot(page, 'error');
});

test('another origin can call the endpoints, but cannot frame or submit the page', async (t) => {
  const { url } = await serveOAuth(t);
  const page = await newPage(t);
  const start = pageUrl(url, { client_id: await register(url) }).href;
  await page.goto(start);
  const token = await page.locator('[name=form_token]').inputValue();
  const site = await serveSite(
    t,
    `<meta charset="utf-8"><iframe src="${start}"></iframe><form method="post" action="${start}">
     <input name="form_token" value="${token}"><input name="password" value="${PASSWORD}">
     <button name="decision" value="allow">Go</button></form>`,
  );
  await page.goto(site.origin);
  assert.match(page.frames()[1].url(), /^chrome-error:/);

  const error = await page.evaluate(async (origin) => {
    const headers = { 'MCP-Protocol-Version': '2026-07-28', Authorization: `Basic ${btoa('no:body')}` };
    const metadata = await (await fetch(`${origin}/.well-known/oauth-authorization-server`, { headers })).json();
    const body = new URLSearchParams({ grant_type: 'refresh_token' });
    return (await (await fetch(metadata.token_endpoint, { method: 'POST', headers, body })).json()).error;
  }, url.origin);
  assert.equal(error, 'invalid_client');

  await page.getByRole('button', { name: 'Go' }).click();
  assert.match(await page.locator('#problem').textContent(), /was not sent from/);
});
