// @ts-check
// A model endpoint on loopback that holds each request until the test has chosen the answer.
import { EventEmitter, on, once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * @typedef {object} Call A call of a tool, under the name that the client gives it.
 * @property {string} name
 * @property {object | string} input The arguments, or the text for a tool that takes free text.
 * @property {string} [namespace]
 *
 * @typedef {object} Received What the model is sent in answer to a call.
 * @property {string} text
 * @property {Buffer[]} images
 *
 * @typedef {object} Api One vendor's wire format.
 * @property {(path: string) => boolean} isTurn Whether a request to this path continues the conversation.
 * @property {(path: string) => object | undefined} aside The answer to any other request that the client needs.
 * @property {(id: string, call: Call) => object[]} call The events with which the model makes a call.
 * @property {(text: string) => object[]} say The events with which the model ends its turn.
 * @property {(request: any) => string[]} tools The names of the tools that a request offers.
 * @property {(request: any, id: string) => Received} received Finds the answer to a call in the next request.
 *
 * @typedef {object} Turn
 * @property {unknown} request
 * @property {http.IncomingHttpHeaders} headers
 * @property {(events: object[]) => void} answer
 */

/**
 * @param {http.ServerResponse} response
 * @param {{type?: string}[]} events
 */
function stream(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

/** @param {Api} api */
export async function serveModel(api) {
  const arrivals = new EventEmitter();
  const turns = on(arrivals, 'turn');
  const server = http.createServer((request, response) => {
    const path = new URL(request.url ?? '/', 'http://127.0.0.1').pathname;
    if (api.isTurn(path)) {
      json(request).then(
        (body) =>
          arrivals.emit('turn', { request: body, headers: request.headers, answer: stream.bind(null, response) }),
        (error) => arrivals.emit('error', error),
      );
      return;
    }
    const answer = api.aside(path);
    response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' });
    response.end(JSON.stringify(answer ?? {}));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());

  return {
    url: `http://127.0.0.1:${port}`,
    /** @returns {Promise<Turn>} */
    nextTurn: async () => (await turns.next()).value[0],
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
