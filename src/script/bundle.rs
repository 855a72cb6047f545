//! A game's modules, read and prepared once for all cores. Nothing reads a file after that.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ahash::AHashMap;
use include_dir::{Dir, include_dir};
use oxc_resolver::{ResolveOptions, Resolver};
use rquickjs::loader::{self, ImportAttributes};
use rquickjs::{Ctx, Error};

use super::instrument::{SELF, instrument};
use super::raw::Bytecode;
use crate::strip::strip;

/// Our own modules. Their names are this prefix and the file's name.
static BUILT_IN: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/script/js");
const PREFIX: &str = "tickshard:";
const PUBLIC_NAMES: [(&str, &str); 3] =
    [("tickshard/room", "room.js"), ("tickflare", "room.js"), ("tickshard/testing", "testing.js")];
const MAX_SOURCE_BYTES: u64 = 32 << 20;
const MAX_FRAMES: usize = 4;

/// Where modules come from.
pub(super) enum Files<'a> {
    /// Paths and their texts.
    Embedded(&'a [(&'a str, &'a str)]),
    /// Messages name files from `base` on.
    Disk { base: PathBuf, resolver: Box<Resolver> },
}

impl Files<'_> {
    pub(super) fn on_disk(base: PathBuf) -> Self {
        let list = |items: &[&str]| items.iter().map(ToString::to_string).collect();
        let resolver = Resolver::new(ResolveOptions {
            condition_names: list(&["worker", "import", "module"]),
            extensions: list(&[".ts", ".mts", ".js", ".mjs", ".json"]),
            extension_alias: vec![(".js".into(), list(&[".js", ".ts"])), (".mjs".into(), list(&[".mjs", ".mts"]))],
            main_fields: list(&["module", "main"]),
            builtin_modules: true,
            node_path: false,
            ..ResolveOptions::default()
        });
        Self::Disk { base, resolver: Box::new(resolver) }
    }

    fn name(&self, path: &Path) -> String {
        let base = if let Self::Disk { base, .. } = self { base } else { Path::new("") };
        path.strip_prefix(base).unwrap_or(path).to_string_lossy().into()
    }

    fn read(&self, path: &Path) -> Result<String, String> {
        match self {
            Self::Embedded(files) => {
                let file = files.iter().find(|(name, _)| Path::new(name) == path);
                file.map(|&(_, text)| text.into()).ok_or("it is not among the game's files".into())
            }
            Self::Disk { .. } => match fs::metadata(path).map_err(|error| error.to_string())? {
                file if !file.is_file() => Err("it is no file".into()),
                file if file.len() > MAX_SOURCE_BYTES => Err(format!("it is over {} MiB", MAX_SOURCE_BYTES >> 20)),
                _ => String::from_utf8(fs::read(path).map_err(|error| error.to_string())?)
                    .map_err(|_| "it is not saved as UTF-8".into()),
            },
        }
    }

    fn resolve(&self, from: &Path, specifier: &str) -> Result<PathBuf, String> {
        let mut path = from.parent().unwrap_or(from).to_owned();
        let Self::Disk { resolver, .. } = self else {
            for step in Path::new(specifier).components().filter(|&step| step != Component::CurDir) {
                if step == Component::ParentDir { _ = path.pop() } else { path.push(step) }
            }
            return Ok(path);
        };
        resolver.resolve(path, specifier).map(|found| found.into_path_buf()).map_err(|error| match error {
            oxc_resolver::ResolveError::Builtin { .. } => {
                "rooms do not run on Node, and have none of its modules".into()
            }
            oxc_resolver::ResolveError::NotFound(_) => "there is no such file or package".into(),
            error => error.to_string(),
        })
    }
}

#[derive(Default)]
struct Module {
    code: String,
    /// For each line of `code`, its line in the file.
    lines: Vec<u32>,
    /// The name of the module that each import means.
    imports: AHashMap<String, String>,
    bytecode: OnceLock<Bytecode>,
}

pub(super) struct Bundle {
    pub entry: String,
    modules: AHashMap<String, Module>,
}

impl Bundle {
    /// Adds each file that it tries to read to `read`, also if it fails.
    pub(super) fn collect(files: &Files, entry: &Path, read: &mut Vec<PathBuf>) -> Result<Self, String> {
        let built_in = BUILT_IN.files().map(|file| {
            let code = file.contents_utf8().expect("our modules are text").into();
            (format!("{PREFIX}{}", file.path().display()), Module { code, ..Module::default() })
        });
        let (mut modules, mut waiting) = (built_in.collect::<AHashMap<_, _>>(), vec![entry.to_owned()]);
        while let Some(path) = waiting.pop() {
            if let std::collections::hash_map::Entry::Vacant(place) = modules.entry(files.name(&path)) {
                read.push(path.clone());
                place.insert(prepare(files, &path, &mut waiting)?);
            }
        }
        Ok(Self { entry: files.name(entry), modules })
    }

    /// Differs between two bundles that would behave or fail differently.
    pub(super) fn fingerprint(&self) -> u64 {
        let hash = |(name, module): (_, &Module)| {
            BuildHasherDefault::<DefaultHasher>::new().hash_one((name, &module.code, &module.lines))
        };
        self.modules.iter().map(hash).fold(0, u64::wrapping_add)
    }

    /// The innermost places of a stack trace, as ` at rooms/a.ts:3, from rooms/a.ts:9`, leaving out our own modules.
    pub(super) fn places(&self, stack: &str) -> String {
        let place = |frame: &str| {
            let frame = frame.trim().strip_prefix("at ")?;
            let place = frame.strip_suffix(')').and_then(|frame| frame.split_once(" (")).map_or(frame, |(_, at)| at);
            let mut parts = place.rsplitn(3, ':').skip(1);
            let (line, name) = (parts.next()?.parse::<usize>().ok()?, parts.next()?);
            Some(format!("{name}:{}", self.modules.get(name)?.lines.get(line.checked_sub(1)?)?))
        };
        let mut places: Vec<_> = stack.lines().filter_map(place).collect();
        places.dedup();
        places.truncate(MAX_FRAMES);
        if places.is_empty() { String::new() } else { format!(" at {}", places.join(", from ")) }
    }
}

pub(super) fn is_own(path: &Path) -> bool {
    path.components().all(|step| step.as_os_str() != "node_modules")
}

fn prepare(files: &Files, path: &Path, waiting: &mut Vec<PathBuf>) -> Result<Module, String> {
    let name = files.name(path);
    let mut source = files.read(path).map_err(|why| format!("cannot read {name}: {why}"))?;
    if path.extension().is_some_and(|extension| extension == "json") {
        let json = source.trim_start_matches('\u{feff}');
        serde_json::from_str::<serde::de::IgnoredAny>(json).map_err(|error| format!("{name}: {error}"))?;
        source = format!("export default JSON.parse({});", serde_json::Value::from(json));
    }
    let stripped = strip(&source, Path::new(&name)).map_err(|error| error.to_string())?;
    let module = instrument(&stripped.code, is_own(path));
    if !module.is_module {
        return Err(format!("{name} is CommonJS, and rooms can import only ES modules"));
    }
    if module.has_dynamic_import && is_own(path) {
        return Err(format!("{name} uses import(), and rooms have only import statements"));
    }
    let mut imports = AHashMap::new();
    for specifier in module.imports {
        let target = match PUBLIC_NAMES.iter().find(|&&(public, _)| public == specifier) {
            Some((_, file)) => format!("{PREFIX}{file}"),
            None => {
                let found = files.resolve(path, &specifier);
                files.name(waiting.push_mut(found.map_err(|why| format!("{name} imports {specifier:?}: {why}"))?))
            }
        };
        imports.insert(specifier, target);
    }
    Ok(Module { code: module.code, lines: stripped.lines, imports, bytecode: OnceLock::new() })
}

/// Gives a runtime the modules of a bundle, and no others.
pub(super) struct Loader(pub Arc<Bundle>);

impl loader::Resolver for Loader {
    fn resolve<'js>(
        &mut self,
        _: &Ctx<'js>,
        base: &str,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<String, Error> {
        match self.0.modules.get(base).and_then(|module| module.imports.get(name)) {
            Some(target) => Ok(target.clone()),
            None if name == SELF => Ok(base.into()),
            None if base.starts_with(PREFIX)
                && let Some(file) = name.strip_prefix("./") =>
            {
                Ok(format!("{PREFIX}{file}"))
            }
            None if self.0.modules.contains_key(name) => Ok(name.into()),
            None => Err(Error::new_resolving(base, name)),
        }
    }
}

impl loader::Loader for Loader {
    fn load<'js>(
        &mut self,
        ctx: &Ctx<'js>,
        name: &str,
        _: Option<ImportAttributes<'js>>,
    ) -> Result<rquickjs::Module<'js>, Error> {
        let module = self.0.modules.get(name).ok_or_else(|| Error::new_loading(name))?;
        if let Some(bytecode) = module.bytecode.get() {
            return bytecode.load(ctx);
        }
        let compiled = rquickjs::Module::declare(ctx.clone(), name, &*module.code)?;
        _ = module.bytecode.set(Bytecode::of(&compiled)?);
        Ok(compiled)
    }
}
