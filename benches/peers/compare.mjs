// Measures tickshard, its peers and the floor back to back, several times over, and prints the medians as a table.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const text = { type: "string" };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { tickshard: text, "signal-fish": text, bun: text, rounds: { ...text, default: "3" }, seconds: { ...text, default: "5" } },
});

const COMPARISONS = {
  rooms: { peers: ["colyseus"] },
  crowd: { peers: ["colyseus"] },
  near: { peers: ["colyseus"] },
  swarm: { peers: [] },
  // Signal Fish Server is saturated at 100 rooms.
  relay: { peers: ["signal-fish", "bun"], extra: ["--rooms", "50"] },
};

function measure(workload, target, extra) {
  const bin = options[target] ? ["--bin", options[target]] : [];
  const command = [`${import.meta.dirname}/measure.mjs`, workload, target, "--seconds", options.seconds, ...bin, ...extra];
  const { status, stdout } = spawnSync(process.execPath, command, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });
  process.stderr.write(stdout);
  return status === 0 ? JSON.parse(stdout) : null;
}

function median(runs, figure) {
  const values = runs.map(figure).sort((a, b) => a - b);
  return values[values.length >> 1];
}

const rows = [];
for (const workload of positionals.length > 0 ? positionals : Object.keys(COMPARISONS)) {
  const { peers, extra = [] } = COMPARISONS[workload] ?? { peers: [] };
  const runs = Object.fromEntries(["tickshard", "floor", ...peers].map((target) => [target, []]));
  for (let round = 0; round < Number(options.rounds); round++) {
    for (const target of Object.keys(runs)) {
      // The floor sends frames of tickshard's size.
      const wireBytes = Math.round(runs.tickshard.at(-1)?.wireBytesPerFrame ?? 0);
      const size = target === "floor" && wireBytes ? ["--bytes", `${wireBytes - (wireBytes < 130 ? 2 : 4)}`] : [];
      const run = measure(workload, target, [...extra, ...size]);
      if (run) runs[target].push(run);
      else process.exitCode = 1;
    }
  }
  const ours = median(runs.tickshard, (run) => run.cpuUsPerFrame);
  for (const [target, all] of Object.entries(runs)) {
    const of = (field) => median(all, (run) => run[field]) ?? "";
    const ratio = target === "tickshard" ? "" : (ours / of("cpuUsPerFrame")).toFixed(2);
    const figures = ["wireBytesPerFrame", "serverCpuPct", "rssMb", "p50Ms", "p99Ms"].map(of);
    rows.push([workload, target, of("cpuUsPerFrame"), ratio, ...figures, all.length]);
  }
}

const header = ["Workload", "Server", "µs a frame", "tickshard ÷ it", "Bytes", "CPU %", "RSS MB", "p50 ms", "p99 ms", "Runs"];
for (const row of [header, header.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
