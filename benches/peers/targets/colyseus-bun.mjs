import { Client } from "../colyseus-bun/sdk.mjs";
import { fail, PORT } from "../src/client.mjs";
import { joinColyseus } from "../src/colyseus.mjs";

export { workloads } from "./colyseus.mjs";

export function server({ options }) {
  if (options.tls) fail("Colyseus's transport for Bun has no TLS");
  return {
    command: [options.bin ?? "bun", "--no-install", `${import.meta.dirname}/../colyseus-bun/server.mjs`, PORT],
    env: { NODE_ENV: "production", DO_NOT_TRACK: "1" },
  };
}

export const join = (seat) => joinColyseus(Client, seat);
