// tickshard, with the arenas in TypeScript.
import { copyFileSync, cpSync } from "node:fs";
import * as tickshard from "./tickshard.mjs";

export const workloads = ["rooms", "inputs", "crowd", "near"];
export const { join } = tickshard;

export function server(run) {
  const rooms = `${run.dir}/rooms`;
  cpSync(`${import.meta.dirname}/../../../tests/script/rooms`, rooms, { recursive: true });
  if (process.env.ARENA_TS) copyFileSync(process.env.ARENA_TS, `${rooms}/arena.ts`);
  const { command, env } = tickshard.server(run);
  return { command: [...command, "--rooms", rooms], env };
}
