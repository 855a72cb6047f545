// Measures tickshard, its peers and the floor back to back, several times over, and prints the medians as a table.
import { spawnSync } from "node:child_process";
import { parseArgs } from "node:util";

const text = { type: "string" };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    ...{ tickshard: text, "signal-fish": text, bun: text, without: { ...text, multiple: true, default: [] } },
    ...{ rounds: { ...text, default: "3" }, seconds: { ...text, default: "5" } },
  },
});

/** Names for a target with other options, or on another workload. */
const VARIANTS = {
  "tickshard-b1": { target: "tickshard", extra: ["--query", "v=5&patches=b1&client=bot"] },
  "tickshard-stream": { target: "tickshard", workload: "stream" },
  ...Object.fromEntries(["tickshard", "colyseus", "bun"].map((target) => [`${target}-tls`, { target, extra: ["--tls"] }])),
};
const PROGRAMS = { typescript: "tickshard", "colyseus-bun": "bun" };
const COLYSEUS = ["colyseus", "colyseus-bun"];

/** What runs beside tickshard. */
const COMPARISONS = {
  rooms: { others: ["floor", "tickshard-tls", "colyseus-tls", ...COLYSEUS, "typescript"] },
  // The floor reads nothing, so it says nothing about this one.
  inputs: { others: ["tickshard-stream", ...COLYSEUS, "typescript"] },
  crowd: { others: ["floor", "tickshard-b1", ...COLYSEUS, "typescript"] },
  near: { others: ["floor", ...COLYSEUS, "typescript"] },
  swarm: { others: ["floor", "tickshard-b1"] },
  // Signal Fish Server is saturated at 100 rooms.
  relay: { others: ["floor", "bun", "tickshard-tls", "bun-tls", "signal-fish"], extra: ["--rooms", "50"] },
};

function measure(usualWorkload, name, sharedExtra) {
  const { target = name, workload = usualWorkload, extra = [] } = VARIANTS[name] ?? {};
  const program = options[PROGRAMS[target] ?? target];
  const flags = ["--seconds", options.seconds, ...(program ? ["--bin", program] : []), ...extra, ...sharedExtra];
  const command = [`${import.meta.dirname}/measure.mjs`, workload, target, ...flags];
  const { status, stdout } = spawnSync(process.execPath, command, { stdio: ["ignore", "pipe", "inherit"], encoding: "utf8" });
  process.stderr.write(stdout);
  return status === 0 ? JSON.parse(stdout) : null;
}

function median(values) {
  const sorted = values.filter((value) => value !== undefined).sort((a, b) => a - b);
  const middle = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  return sorted.length > 0 ? Number(middle.toFixed(3)) : undefined;
}

/** One run of each. One that failed is missing. */
function round(workload, names, extra) {
  const runs = {};
  for (const name of names) {
    // The floor sends frames of tickshard's size.
    const wireBytes = Math.round(runs.tickshard?.wireBytesPerFrame ?? 0);
    const size = name === "floor" && wireBytes ? ["--bytes", `${wireBytes - (wireBytes < 130 ? 2 : 4)}`] : [];
    const run = measure(workload, name, [...extra, ...size]);
    if (run) runs[name] = run;
    else process.exitCode = 1;
  }
  return runs;
}

/** The machine drifts from one round to the next, so each ratio is taken within a round. */
function ratio(rounds, ours, other) {
  const whole = rounds.filter((runs) => runs[ours] && runs[other]);
  const ratios = whole.map((runs) => runs[ours].cpuUsPerFrame / runs[other].cpuUsPerFrame);
  if (other === ours || ratios.length === 0) return "";
  return `${median(ratios).toFixed(2)} (${Math.min(...ratios).toFixed(2)} to ${Math.max(...ratios).toFixed(2)})`;
}

const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);

for (const workload of positionals.length > 0 ? positionals : Object.keys(COMPARISONS)) {
  const { others, extra = [] } = COMPARISONS[workload] ?? { others: [] };
  const names = ["tickshard", ...others.filter((name) => !options.without.includes(name))];
  const ours = names.filter((name) => /^(tickshard|typescript)/.test(name));
  const rounds = Array.from({ length: Number(options.rounds) }, () => round(workload, names, extra));
  const header = [workload, "µs a frame", ...ours.map((name) => `${name} ÷ it`), "Bytes", "CPU %", "RSS MB", "p50 ms", "p99 ms", "Runs"];
  [header, header.map(() => "---")].forEach(printRow);
  for (const name of names) {
    const of = (field) => median(rounds.map((runs) => runs[name]?.[field])) ?? "";
    const figures = ["wireBytesPerFrame", "serverCpuPct", "rssMb", "p50Ms", "p99Ms"].map(of);
    const count = rounds.filter((runs) => runs[name]).length;
    printRow([name, of("cpuUsPerFrame"), ...ours.map((own) => ratio(rounds, own, name)), ...figures, count]);
  }
  console.log();
}
