use api::library::{ALL, REDIRECTOR};

fn main() -> std::io::Result<()> {
    let abis = ALL.map(|it| format!("Abi({:?}, &{:?})", it.abi, Vec::from_iter(it.sonames())));
    let source = format!(
        "pub const OWN_FILE: &str = {REDIRECTOR:?};\nconst ABIS: &[Abi] = &[{}];\n",
        abis.join(", ")
    );
    api::write_generated("names.rs", &source)
}
