// bun server.mjs PORT. Colyseus 0.17 on its transport for Bun.
import { BunWebSockets } from "@colyseus/bun-websockets";
import * as core from "@colyseus/core";
import { schema, StateView } from "@colyseus/schema";
import { z } from "zod";
import { arenas } from "../servers/colyseus-arenas.mjs";

const Dot = schema({ x: "float32", y: "float32", tx: "float32", ty: "float32" }, "Dot");
const State = schema({ dots: { map: Dot } }, "State");
const NearState = schema({ dots: { map: Dot, view: true } }, "NearState");

const options = arenas({ core, z, StateView, Dot, State, NearState, timestep: "setSimulationInterval" });
await core.defineServer({ ...options, transport: new BunWebSockets() }).listen(Number(process.argv[2]), "127.0.0.1");
