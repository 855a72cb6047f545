use std::fs;

use serde_json::json;

use super::*;
use crate::script::from_folder;

#[test]
fn a_class_that_cannot_work_fails_at_load_and_says_why() {
    let cases = [
        ("", "onHttp() {}", "game.ts: tickshard's rooms have no onHttp"),
        ("", "trackChanges = false;", "have no trackChanges"),
        ("", "onJoin() { this.ctx.storage; }", "have no ctx"),
        ("import { LockstepRoom } from 'tickflare'; LockstepRoom;", "", "LockstepRoom"),
        ("", "state = {};", "state is the room's own member"),
        ("", "async onJoin() {}", "onJoin cannot be async"),
        ("", "parseCommand = undefined;", "needs the method parseCommand()"),
        ("", "tickRate = 0.5;", "tickRate must be a whole number from 0 to 1000, and is 0.5"),
        ("", "maxPlayers = '4';", "maxPlayers must be a whole number from 0 up"),
        ("", "journal = 1;", "journal: invalid type"),
        ("", "inputs = { keys: [] };", "must be a boolean, a number or a string"),
        ("", "rewindMs = 100;", "rewindMs and history() go together"),
        ("", "id = this.roomId;", "this needs a room"),
        ("export class Other extends Room {}", "", "exports 2"),
        ("\n\nnull.x;", "", "at game.ts:3"),
        ("\nlet = ;", "", "game.ts:2:"),
        ("await new Promise(() => {});", "", "awaits something that never comes"),
        ("import('./a.ts');", "", "uses import()"),
        ("import './nowhere.ts';", "", "cannot read nowhere.ts"),
    ];
    for (top, members, why) in cases {
        assert_has(&try_game(top, members).err().unwrap_or_default(), why);
    }
}

#[test]
fn an_error_names_the_lines_of_the_typescript() {
    let top = "\ninterface Long {\n a: 1;\n b: 2;\n}\nfunction inner(it: Long | null): number {\n return it!.a;\n}";
    let fault = fault(&mut room(top, "outer() {\n\n inner(null); }"), "outer");
    assert_has(&fault, "TypeError: cannot read property 'a' of null at game.ts:7, from game.ts:11, from lib/base.ts:5");
}

fn folder(files: &[(&str, &str)]) -> (tempfile::TempDir, Result<Vec<GameKind>, String>) {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
        fs::write(root.path().join(path), text).unwrap();
    }
    let games = from_folder(&root.path().join("rooms"), &mut Vec::new());
    (root, games.map(|games| games.into_iter().map(|(kind, _)| kind).collect()))
}

#[test]
fn a_folder_imports_files_json_and_packages() {
    let room = "\u{feff}import { Room } from 'tickflare';\r\nimport { next } from 'counter';\r\nimport { a } from './lib/a.js';
        import { b } from '../page/b';\r\nimport map from './map.json' with { type: 'json' };
        export default class extends Room {
          initialState() { return { all: [next(), next(), a(), b, map.size] }; } parseCommand() {} onCommand() { map.size++; }
        }";
    let (_root, games) = folder(&[
        ("rooms/one.ts", room),
        ("rooms/one.test.ts", "not even code"),
        ("rooms/.#one.ts", "not even code"),
        ("rooms/map.json", "\u{feff}{ \"size\": 5 }"),
        ("rooms/lib/a.ts", "import { b } from '../../page/b.ts'; export const a = () => b - 1;"),
        ("page/b.ts", "import '../rooms/lib/a.ts'; export const b: number = 4; export * as all from 'counter';"),
        ("node_modules/counter/package.json", r#"{ "exports": { "require": "./no.cjs", "import": "./yes.mjs" } }"#),
        ("node_modules/counter/yes.mjs", "#!/usr/bin/env node\nlet n = 0\nn < n > (n)\nexport const next = () => ++n"),
    ]);
    let [kind] = &games.unwrap()[..] else { panic!("one game") };
    let mut room = TestRoom::of(kind.clone(), 0);
    room.join("ann").unwrap();
    assert_eq!((kind.name, room.view("ann")), ("one", &json!({ "all": [1, 2, 3, 4, 5] })));
    assert_has(&fault(&mut room, ""), "read-only");
}

#[test]
fn a_folder_that_cannot_work_says_why() {
    let cases: [(&[(&str, &str)], &str); 8] = [
        (&[("other/a.ts", "")], "cannot read the rooms in"),
        (&[("rooms/a.txt", "")], "has no .ts or .js file"),
        (&[("rooms/a b.ts", "")], "cannot be a game"),
        (&[("rooms/a.ts", ""), ("rooms/a.js", "")], "both a.ts and a.js"),
        (&[("rooms/a.ts", "export const helper = 1;")], "rooms/a.ts: it must export one class"),
        (&[("rooms/a.ts", "import 'node:fs';")], "rooms do not run on Node"),
        (&[("rooms/a.ts", "import './b.json';"), ("rooms/b.json", "{")], "rooms/b.json: EOF"),
        (&[("rooms/a.ts", "import 'old';"), ("node_modules/old/index.js", "module.exports = 1;")], "is CommonJS"),
    ];
    for (files, why) in cases {
        assert_has(&folder(files).1.err().unwrap_or_default(), why);
    }
}

#[test]
fn new_rules_take_the_state_over_or_leave_the_old_ones_running() {
    let mut room = room("", "");
    room.send("ann", "add").unwrap();
    room.swap(game("", "add() { this.state.n += 10; }"));
    room.send("ann", "add").unwrap();
    room.swap(game("", "version = 2; migrate(from, { n }) { return { n, from }; }"));
    assert_eq!(room.view("ann"), &json!({ "n": 11, "from": 1 }));

    room.allow_panics();
    room.swap(game("", "version = 3; add() {}"));
    assert_has(&room.panics()[0], "no migrate() to read state version 2 as 3");
    room.send("ann", "add").unwrap();
    assert_eq!((room.closed("ann"), &room.view("ann")["n"]), (None, &json!(12)));
}
