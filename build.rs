//! Cargo does not notice a new file in an embedded folder unless it is told to watch the folder.

fn main() {
    for folder in ["client/playground", "client/room", "client/src", "src"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
