// What can stand between a client and the server: TLS, and nginx.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports.js';
import { until } from './until.js';

/** A self-signed certificate for 127.0.0.1, and the variables that give it to a server. */
export function makeCertificate(directory, name = 'test', ...extensions) {
  const [file, keyFile] = ['crt', 'key'].map((ending) => join(directory, `${name}.${ending}`));
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', keyFile];
  const subject = ['-subj', `/CN=${name}`, ...['subjectAltName=IP:127.0.0.1', ...extensions].flatMap((it) => ['-addext', it])];
  execFileSync('openssl', ['req', '-x509', ...key, ...subject, '-days', '2', '-out', file], { stdio: 'pipe' });
  const env = { TICKSHARD_TLS__CERTIFICATE_FILE: file, TICKSHARD_TLS__KEY_FILE: keyFile };
  return { file, keyFile, pem: readFileSync(file), env };
}

/** Runs nginx on loopback with the samples in `config/`, in front of this port. `base` is its address, prefix included. */
export async function startNginx(serverPort) {
  const directory = mkdtempSync(join(tmpdir(), 'tickshard-nginx-'));
  const port = await freePort();
  const sample = (name) => readFileSync(new URL(`../../config/${name}.conf`, import.meta.url), 'utf8');
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path ${kind};`);
  const server = `server { listen 127.0.0.1:${port};\n${sample('nginx').replace(':3536/', `:${serverPort}/`)} }`;
  const process_ = `daemon off; master_process off; pid nginx.pid;\n${sample('nginx-workers')}`;
  writeFileSync(join(directory, 'nginx.conf'), `${process_} http { access_log off; ${folders.join(' ')} ${server} }`);

  const env = { PATH: `${process.env.PATH}:/usr/sbin` };
  const args = ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'];
  const child = spawn('nginx', args, { env, stdio: ['ignore', 'ignore', 'inherit'] });
  const stop = () => {
    process.off('exit', stop);
    child.kill('SIGKILL');
    rmSync(directory, { recursive: true, force: true });
  };
  process.on('exit', stop);
  await once(child, 'spawn');
  await until(() => {
    const socket = connect(port, '127.0.0.1');
    return once(socket, 'connect').then(
      () => socket.destroy(),
      () => false,
    );
  });
  return { base: `ws://127.0.0.1:${port}/play`, stop };
}
