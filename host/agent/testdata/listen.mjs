import { createServer } from "node:http";
import { json } from "node:stream/consumers";

// Serves POST requests on a loopback port, and prints the address.
export function listen(handle) {
  const server = createServer(async (request, response) => {
    try {
      if (request.method !== "POST") response.writeHead(405).end();
      else await handle(await json(request), response, request);
    } catch (error) {
      response.writeHead(400).end(String(error));
    }
  });
  server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
}
