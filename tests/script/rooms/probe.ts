// The `probe` example in TypeScript. The black-box tests play both.
import { type Player, reject, Room } from 'tickshard/room';

interface State {
  count: number;
  ticks: number;
  doc: unknown;
  log: string[];
  secrets: Record<string, string>;
  running: boolean;
  whileEmpty: boolean;
}

type Command =
  | { type: 'add'; n: number }
  | { type: 'set'; doc: unknown }
  | { type: 'secret' | 'say'; text: string }
  | { type: 'later'; name: string; ms: number }
  | { type: 'run'; running: boolean; whileEmpty: boolean }
  | { type: 'move'; room: string }
  | { type: 'save' | 'panic' | 'delete' };

const isText = (value: unknown) => typeof value === 'string';
const isFlag = (value: unknown) => typeof value === 'boolean';

const FIELDS = new Map<unknown, Record<string, (value: any) => boolean>>([
  ['add', { n: Number.isInteger }],
  ['set', { doc: (doc) => doc !== undefined }],
  ['secret', { text: isText }],
  ['say', { text: isText }],
  ['later', { name: isText, ms: (ms) => Number.isInteger(ms) && ms >= 0 }],
  ['run', { running: isFlag, whileEmpty: isFlag }],
  ['move', { room: (room) => isText(room) && /^[\w-]{1,64}$/.test(room) }],
  ['save', {}],
  ['panic', {}],
  ['delete', {}],
]);

export class Probe extends Room<State, Command> {
  protected override tickRate = 20;
  protected override maxPlayers = 4;
  protected override maxSpectators = 4;
  protected override seatTimeoutMs = 2_000;
  protected override saveIntervalMs = 1_000;
  protected override maxCommandsPerSecond = 200;

  protected initialState(): State {
    return { count: 0, ticks: 0, doc: {}, log: [], secrets: {}, running: false, whileEmpty: false };
  }

  protected parseCommand(raw: any): Command {
    const fields = FIELDS.get(raw?.type);
    return fields && Object.entries(fields).every(([name, fits]) => fits(raw[name])) ? raw : reject('invalid_command');
  }

  protected onCommand({ id }: Player, command: Command) {
    const { state } = this;
    switch (command.type) {
      case 'add':
        return void this.add(command.n);
      case 'set':
        return void (state.doc = command.doc);
      case 'secret':
        return void (state.secrets[id] = command.text);
      case 'say':
        return this.broadcast(command.text);
      case 'later':
        return void this.setTimer(command.name, command.ms);
      case 'run':
        [state.running, state.whileEmpty] = [command.running, command.whileEmpty];
        return this.saveNow();
      case 'save':
        state.count += 1;
        return this.saveNow();
      case 'panic':
        state.count += 1_000_000;
        this.broadcast('boom');
        throw new Error('asked to');
      case 'move':
        this.movePlayer(id, command.room, this.secretOf(id));
        return void delete state.secrets[id];
      case 'delete':
        return this.deleteRoom();
    }
  }

  protected override onCall(body: any) {
    return body?.type === 'add' && Number.isInteger(body.n) ? this.add(body.n) : reject('invalid_call');
  }

  protected override onJoin({ id }: Player) {
    if (id.startsWith('banned')) reject('banned');
    this.state.log.push(`join:${id}`);
  }

  protected override onArrive({ id }: Player, secret: unknown) {
    if (isText(secret)) this.state.secrets[id] = secret;
    this.state.log.push(`arrive:${id}`);
  }

  protected override onDisconnect({ id }: Player) {
    this.state.log.push(`disconnect:${id}`);
  }

  protected override onReconnect({ id }: Player) {
    this.state.log.push(`reconnect:${id}`);
  }

  protected override onLeave({ id }: Player) {
    this.state.log.push(`leave:${id}`);
  }

  protected override onTimer(name: string) {
    this.state.log.push(`timer:${name}`);
  }

  protected override onTick() {
    this.state.ticks += 1;
  }

  protected override shouldTick() {
    return this.state.running;
  }

  protected override ticksWhileEmpty() {
    return this.state.whileEmpty;
  }

  protected override view({ id }: Player) {
    return { ...this.spectatorView(), secret: this.secretOf(id) };
  }

  protected override spectatorView() {
    const { count, ticks, doc, log } = this.state;
    return { count, ticks, doc, log, secret: null };
  }

  private add(n: number) {
    return n < 0 ? reject('negative') : (this.state.count += n);
  }

  private secretOf(id: string) {
    return Object.hasOwn(this.state.secrets, id) ? this.state.secrets[id] : null;
  }
}
