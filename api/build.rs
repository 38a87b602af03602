//! Embeds every table, so that a new chapter is only a new file.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut source = String::new();
    for folder in ["constants", "cxx", "functions", "kinds"] {
        println!("cargo::rerun-if-changed={folder}");
        let entries = fs::read_dir(fs::canonicalize(folder)?)?;
        let mut paths =
            entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "api"));
        paths.sort();
        writeln!(source, "const {}: &[File] = &[", folder.to_uppercase())?;
        for path in paths {
            let stem = path.file_stem().unwrap_or_default();
            writeln!(source, "    File {{ stem: {stem:?}, text: include_str!({path:?}) }},")?;
        }
        writeln!(source, "];")?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("files.rs"), source)?)
}
