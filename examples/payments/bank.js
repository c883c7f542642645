// A mock bank at BANK_URL. It takes only BANK_TOKEN, pays once for each Idempotency-Key, and prints what it pays.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { hostname, port } = new URL(process.env.BANK_URL);
const payments = new Map();

createServer(async (request, response) => {
  if (request.headers.authorization !== `Bearer ${process.env.BANK_TOKEN}`) return response.writeHead(401).end();
  if (request.method === "GET") return response.writeHead(request.url === "/account" ? 204 : 404).end();
  const key = request.headers["idempotency-key"];
  const order = await json(request).catch(() => undefined);
  if (!key || !order) return response.writeHead(400).end();
  if (!payments.has(key)) {
    payments.set(key, { payment: payments.size + 1 });
    console.log(`The bank paid ${order.amount} EUR to ${order.payee}`);
  }
  response.writeHead(201, { "content-type": "application/json" }).end(JSON.stringify(payments.get(key)));
}).listen(port, hostname, () => console.log("The bank is open"));
