// The client of this folder's version of Colyseus.
export { Client } from "@colyseus/sdk";
