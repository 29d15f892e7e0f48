//! Imports point one way.

use std::path::Path;

/// A folder of `src/` may use only those before it.
const LAYERS: [&str; 16] = [
    "shell",
    "render",
    "config",
    "transcript",
    "activity",
    "store",
    "recovery",
    "guard",
    "ledger",
    "analytics",
    "notes",
    "runner",
    "trial",
    "hook",
    "setup",
    "cli",
];

#[test]
fn no_folder_uses_one_above_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let path = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for file in walkdir::WalkDir::new(&source)
        .min_depth(2)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file())
    {
        let folder = file.path().strip_prefix(&source).unwrap().iter().next().unwrap();
        let Some(layer) = LAYERS.iter().position(|name| folder == *name) else {
            assert_eq!(folder, "bin", "give this folder its place in LAYERS");
            continue;
        };
        let code = std::fs::read_to_string(file.path()).unwrap();
        for found in path.captures_iter(&code) {
            let above = found[1].split(['{', '}', ',']).find(|name| LAYERS[layer + 1..].contains(&name.trim()));
            assert_eq!(above, None, "{}", file.path().display());
        }
    }
}
