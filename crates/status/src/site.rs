//! Where in a program a call was made: an address at first, and words only when it is shown.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache};
use serde::{Deserialize, Serialize};

/// `addr2line` can take minutes over a large program.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    pub file: String,
    pub address: u64,
}

impl Site {
    /// Of code in this process.
    pub fn of(address: usize) -> Option<Site> {
        let origin = sys::stack::origin(address)?;
        let file = match origin.library {
            Some(library) => std::path::absolute(library),
            None => std::env::current_exe(),
        };
        Some(Site { file: file.ok()?.to_string_lossy().into(), address: origin.address as u64 })
    }
}

/// Remembers what has been looked up.
#[derive(Default)]
pub struct Sources {
    known: HashMap<Site, String>,
    has_lost_patience: bool,
}

impl Sources {
    /// Such as `MPI_Recv at ring.c:12 (main)`.
    pub fn describe_call(&mut self, function: Option<&str>, site: Option<&Site>) -> String {
        let site = site.map_or(String::new(), |site| format!(" {}", self.describe(site)));
        format!("{}{site}", function.unwrap_or("an unknown call"))
    }

    /// The best of `at ring.c:12 (main)`, `in main (ring+0x11c8)` and `at ring+0x11c8`.
    fn describe(&mut self, site: &Site) -> String {
        if let Some(known) = self.known.get(site) {
            return known.clone();
        }
        let file = Path::new(&site.file).file_name().unwrap_or_default().display();
        let place = format!("{file}+{:#x}", site.address);
        let lines = self.ask_addr2line(site).unwrap_or_default();
        let mut lines = lines.lines().map(|line| Some(line).filter(|it| !it.contains("??")));
        let function = lines.next().flatten().map(String::from).or_else(|| symbol(site));
        let line =
            lines.next().flatten().map(|it| it.split(" (discriminator").next().unwrap_or(it));
        let text = match (function, line.filter(|line| !line.ends_with('?'))) {
            (Some(function), Some(line)) => format!("at {line} ({function})"),
            (Some(function), None) => format!("in {function} ({place})"),
            (None, _) => format!("at {place}"),
        };
        self.known.insert(site.clone(), text.clone());
        text
    }

    /// A line for the function, and one for the source. Either is `??` if it is not known.
    fn ask_addr2line(&mut self, site: &Site) -> Option<String> {
        let (mut ours, theirs) = UnixStream::pair().ok().filter(|_| !self.has_lost_patience)?;
        ours.set_read_timeout(Some(PATIENCE)).ok()?;
        let mut child = Command::new("addr2line")
            .args(["-f", "-C", "-s", "-e", &site.file, &format!("{:#x}", site.address)])
            .env_remove("LD_PRELOAD")
            .env_remove("LD_AUDIT")
            .env_remove("DEBUGINFOD_URLS")
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()
            .ok()?;
        let mut text = String::new();
        self.has_lost_patience = ours.read_to_string(&mut text).is_err();
        if self.has_lost_patience {
            let _ = child.kill();
        }
        // This fails if the process collects its children elsewhere.
        let _ = child.wait();
        Some(text)
    }
}

/// For hosts without binutils.
fn symbol(site: &Site) -> Option<String> {
    let cache = ReadCache::new(File::open(&site.file).ok()?);
    let elf = ElfFile64::<Endianness, _>::parse(&cache).ok()?;
    let mut symbols = elf.symbols().chain(elf.dynamic_symbols());
    let symbol = symbols.find(|it| site.address.wrapping_sub(it.address()) < it.size())?;
    Some(symbol.name().ok()?.into())
}
