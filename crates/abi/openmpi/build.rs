fn main() -> std::io::Result<()> {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,{}", api::library::OPENMPI.soname);
    // Its exit handler must outlast a `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    api::write_generated("objects.rs", &api::exported_objects())?;
    api::write_generated("entries.rs", &api::entry_points())
}
