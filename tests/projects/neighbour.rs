//! Another Rust library in the same program. It allocates, panics and unwinds, before `main`.

extern "C" fn start() {
    let caught = std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(vec![7])));
    println!("neighbour caught {:?}", caught.unwrap_err().downcast::<Vec<i32>>().unwrap());
}

#[unsafe(no_mangle)]
#[unsafe(link_section = ".init_array")]
static NEIGHBOUR: extern "C" fn() = start;
