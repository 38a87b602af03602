//! Gives back the room for thread-local data that auditing takes away.
//!
//! With anything in `LD_AUDIT`, glibc fixes the size of the static thread-local block before it has
//! seen the program's libraries. One that needs more than the small reserve, as jemalloc and
//! ThreadSanitizer do, would not load. No code of the program has run by then, so it is started
//! again with a larger reserve. Asking for that always would shrink every thread's stack.

use core::{ptr, str};

use crate::kernel::{self, File};
use crate::object::Object;
use crate::report::Reporter;
use crate::start::{Start, value_of};
use crate::text::Text;

const TUNABLES: &str = "GLIBC_TUNABLES";
const TUNABLE: &[u8] = b"glibc.rtld.optional_static_tls=";
/// The tunable's default.
const OPTIONAL: usize = 512;
/// What may be taken beyond the tunable. About as much again stays for `dlopen`.
const ALLOWANCE: usize = 512;
/// For the libraries that are not yet mapped.
const MARGIN: usize = 2048;
const MOST_VARIABLES: usize = 8192;
/// How the names begin of the libraries that valgrind puts in `LD_PRELOAD`.
const VALGRINDS: &[u8] = b"vgpreload_";
const PT_TLS: u32 = 7;

pub struct StaticTls {
    start: Start,
    needed: usize,
    /// The reserve that the user has been told to ask for.
    advised: usize,
}

impl StaticTls {
    pub fn new(start: Start) -> Self {
        Self { start, needed: 0, advised: 0 }
    }

    pub fn make_room_for(&mut self, object: &Object) {
        if object.has_static_tls() {
            self.needed += tls_size(object).unwrap_or(0);
            if self.needed > ALLOWANCE && self.needed - ALLOWANCE > self.reserve().max(self.advised)
            {
                if self.is_under_valgrind() {
                    self.advise();
                } else {
                    self.start_again();
                }
            }
        }
    }

    /// Then the program would start again outside valgrind, which would find no error.
    fn is_under_valgrind(&self) -> bool {
        let preloaded = self.start.variable("LD_PRELOAD").unwrap_or_default();
        preloaded.windows(VALGRINDS.len()).any(|part| part == VALGRINDS)
    }

    #[inline(never)]
    fn advise(&mut self) {
        self.advised = self.needed + MARGIN;
        let setting = Text::of(&[TUNABLES.as_bytes(), b"=", TUNABLE]).with_number(self.advised);
        Reporter::new(self.start).warn(&[
            self.start.program(),
            b" may have too little room for thread-local data under valgrind\n  help: set ",
            setting.as_bytes(),
        ]);
    }

    fn reserve(&self) -> usize {
        let tunables = self.start.variable(TUNABLES).unwrap_or_default();
        let last = tunables.rsplit(|&byte| byte == b':').find_map(|it| it.strip_prefix(TUNABLE));
        last.and_then(|value| str::from_utf8(value).ok()?.parse().ok()).unwrap_or(OPTIONAL)
    }

    /// If it cannot, the loader goes on, and says so if the room does run out.
    #[inline(never)]
    fn start_again(&self) -> Option<()> {
        let Self { start, needed, .. } = *self;
        let program = kernel::link_target(c"/proc/self/exe").filter(|_| !start.is_by_loader())?;
        let mut tunables = Text::of(&[TUNABLES.as_bytes(), b"="]);
        start.variable(TUNABLES).into_iter().for_each(|users| tunables.add(&[users, b":"]));
        tunables.add(&[TUNABLE]);
        let tunables = tunables.with_number(needed + MARGIN);
        (tunables.as_bytes().len() < Text::MOST).then_some(())?;

        let mut variables = [ptr::null(); MOST_VARIABLES + 1];
        let others = start.variables().filter(|it| value_of(it, TUNABLES).is_none());
        let mut places = variables[..MOST_VARIABLES].iter_mut();
        for variable in others.map(|it| it.as_ptr()).chain([tunables.as_c_str().as_ptr()]) {
            *places.next()? = variable;
        }
        // SAFETY: both lists end with a null.
        unsafe { kernel::execute(program.as_c_str(), start.arguments, variables.as_ptr()) };
        None
    }
}

/// From the file, since the loader does not tell where the headers are. None for the program,
/// whose own data has its room.
fn tls_size(object: &Object) -> Option<usize> {
    let file = File::open(object.path())?;
    let [.., headers_at, _, _, counts] = file.words::<8>(0)?;
    let headers = (0..usize::from(counts as u16))
        .map_while(|index| file.words::<7>(headers_at as usize + index * 7 * 8));
    let [.., size, alignment] = { headers }.find(|header| header[0] as u32 == PT_TLS)?;
    Some((size + alignment) as usize)
}
