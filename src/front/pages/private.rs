//! Keeps the server's own files out of the folder that it serves.

use std::path::{Component, Path, PathBuf};

/// Refuses a pages folder that is missing, or that holds any of `private`, each of which has words that name it.
pub(crate) fn check_folder(folder: &Path, private: &[(&str, &Path)]) -> Result<(), String> {
    let real = folder.canonicalize().map_err(|error| format!("pages: cannot open {}: {error}", folder.display()))?;
    if !real.is_dir() {
        return Err(format!("pages: {} is not a folder", folder.display()));
    }
    match private.iter().find(|(_, path)| resolve(path).starts_with(&real)) {
        Some((what, path)) => Err(format!(
            "pages: {} holds {what} ({}), which anyone could then download. Give the pages a folder of their own",
            folder.display(),
            path.display()
        )),
        None => Ok(()),
    }
}

/// Where `path` leads, or will lead once it is made: the data directory does not exist before the first start.
fn resolve(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    for component in Path::new(".").join(path).components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    real
}
