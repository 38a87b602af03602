//! A program or a library that the loader has mapped.

use core::ffi::{CStr, c_char};
use core::slice;

const DT_NEEDED: u64 = 1;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_FLAGS: u64 = 30;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
const DF_STATIC_TLS: usize = 0x10;
const STB_GLOBAL: u8 = 1;

/// The public beginning of glibc's `link_map`. Only the loader makes one.
#[repr(C)]
pub struct Object {
    base: usize,
    path: *const c_char,
    dynamic: *const Entry,
}

type Tag = u64;

#[repr(C)]
struct Entry {
    tag: Tag,
    value: usize,
}

#[repr(C)]
struct Relocation {
    place: u64,
    kind: u32,
    symbol: u32,
    addend: i64,
}

#[repr(C)]
struct Symbol {
    name: u32,
    info: u8,
    rest: [u8; 19],
}

impl Object {
    /// Empty for the program.
    pub fn path(&self) -> &CStr {
        // SAFETY: the loader gives every object a name.
        unsafe { CStr::from_ptr(self.path) }
    }

    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        let strings = self.table(DT_STRTAB);
        self.values(DT_NEEDED).filter_map(move |offset| Some(self.string(strings?, offset)))
    }

    /// Whether its thread-local data must be at a fixed distance from the thread's pointer.
    pub fn has_static_tls(&self) -> bool {
        self.values(DT_FLAGS).any(|flags| flags & DF_STATIC_TLS != 0)
    }

    /// Whether it cannot load without a variable whose name begins so.
    pub fn needs_variable(&self, prefix: &[u8]) -> bool {
        let [Some(relocations), Some(symbols), Some(strings)] =
            [DT_RELA, DT_SYMTAB, DT_STRTAB].map(|tag| self.table(tag))
        else {
            return false;
        };
        let number = |tag| self.values(tag).next().unwrap_or(0);
        let count = number(DT_RELASZ) / size_of::<Relocation>();
        // SAFETY: the loader is about to read the same table.
        let relocations = unsafe { slice::from_raw_parts(relocations as *const Relocation, count) };
        // The first name no symbol, and there may be millions of them.
        relocations.iter().skip(number(DT_RELACOUNT)).any(|relocation| {
            // SAFETY: as above.
            let symbol = unsafe { &*(symbols as *const Symbol).add(relocation.symbol as usize) };
            symbol.info >> 4 == STB_GLOBAL
                && self.string(strings, symbol.name as usize).starts_with(prefix)
        })
    }

    fn values(&self, tag: Tag) -> impl Iterator<Item = usize> {
        // SAFETY: the dynamic section, if there is one, ends with a tag of zero.
        let entries = (0..).map_while(|index| unsafe {
            (!self.dynamic.is_null()).then(|| &*self.dynamic.add(index)).filter(|it| it.tag != 0)
        });
        entries.filter(move |entry| entry.tag == tag).map(|entry| entry.value)
    }

    /// The loader has added the base to the address, unless the section is read-only.
    fn table(&self, tag: Tag) -> Option<usize> {
        let address = self.values(tag).next().filter(|&address| address != 0)?;
        Some(if address < self.base { address.wrapping_add(self.base) } else { address })
    }

    fn string(&self, strings: usize, offset: usize) -> &[u8] {
        // SAFETY: the offset is from the object's own tables, which the loader trusts as well.
        unsafe { CStr::from_ptr((strings + offset) as *const c_char) }.to_bytes()
    }
}
