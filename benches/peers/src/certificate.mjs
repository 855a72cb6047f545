// In a run with `--tls`, measure.mjs names the certificate in tickshard's own variables, and every server reads those.
import { readFileSync } from "node:fs";

const { TICKSHARD_TLS__CERTIFICATE_FILE: file, TICKSHARD_TLS__KEY_FILE: keyFile } = process.env;

export const certificate = file && { cert: readFileSync(file), key: readFileSync(keyFile) };
