// Measures tickshard, its peers and the floor back to back, several times over, and prints the medians as a table.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const text = { type: "string" };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { tickshard: text, "signal-fish": text, bun: text, rounds: { ...text, default: "3" }, seconds: { ...text, default: "5" } },
});

const COMPARISONS = {
  rooms: { peers: ["typescript", "colyseus"] },
  // The floor reads nothing, so it says nothing about this one.
  inputs: { peers: ["typescript", "colyseus"], floor: [] },
  crowd: { peers: ["typescript", "colyseus"] },
  near: { peers: ["typescript", "colyseus"] },
  swarm: { peers: [] },
  // Signal Fish Server is saturated at 100 rooms.
  relay: { peers: ["signal-fish", "bun"], extra: ["--rooms", "50"] },
};

function measure(workload, target, extra) {
  const program = options[target === "typescript" ? "tickshard" : target];
  const bin = program ? ["--bin", program] : [];
  const command = [`${import.meta.dirname}/measure.mjs`, workload, target, "--seconds", options.seconds, ...bin, ...extra];
  const { status, stdout } = spawnSync(process.execPath, command, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });
  process.stderr.write(stdout);
  return status === 0 ? JSON.parse(stdout) : null;
}

function median(values) {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  const middle = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return sorted.length > 0 ? Number(middle.toFixed(3)) : undefined;
}

/** One run of each target. A target that failed is missing. */
function round(workload, targets, extra) {
  const runs = {};
  for (const target of targets) {
    // The floor sends frames of tickshard's size.
    const wireBytes = Math.round(runs.tickshard?.wireBytesPerFrame ?? 0);
    const size = target === "floor" && wireBytes ? ["--bytes", `${wireBytes - (wireBytes < 130 ? 2 : 4)}`] : [];
    const run = measure(workload, target, [...extra, ...size]);
    if (run) runs[target] = run;
    else process.exitCode = 1;
  }
  return runs;
}

/** The machine drifts from one round to the next, so each ratio is taken within a round. */
function ratio(rounds, ours, target) {
  const whole = rounds.filter((runs) => runs[ours] && runs[target]);
  const ratios = whole.map((runs) => runs[ours].cpuUsPerFrame / runs[target].cpuUsPerFrame);
  if (target === ours || ratios.length === 0) return "";
  return `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})`;
}

const rows = [];
for (const workload of positionals.length > 0 ? positionals : Object.keys(COMPARISONS)) {
  const { peers, floor = ["floor"], extra = [] } = COMPARISONS[workload] ?? { peers: [] };
  const targets = ["tickshard", ...floor, ...peers];
  const rounds = Array.from({ length: Number(options.rounds) }, () => round(workload, targets, extra));
  for (const target of targets) {
    const of = (field) => median(rounds.map((runs) => runs[target]?.[field])) ?? "";
    const figures = ["wireBytesPerFrame", "serverCpuPct", "rssMb", "p50Ms", "p99Ms"].map(of);
    const count = rounds.filter((runs) => runs[target]).length;
    rows.push([workload, target, of("cpuUsPerFrame"), ...["tickshard", "typescript"].map((ours) => ratio(rounds, ours, target)), ...figures, count]);
  }
}

const header = ["Workload", "Server", "µs a frame", "tickshard ÷ it", "typescript ÷ it", "Bytes", "CPU %", "RSS MB", "p50 ms", "p99 ms", "Runs"];
for (const row of [header, header.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
