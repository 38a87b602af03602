fn main() -> std::io::Result<()> {
    api::write_generated("entries.rs", &api::binding::entry_points())
}
