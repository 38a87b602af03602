//! The sizes of a CPU's caches.

use std::fs;
use std::path::Path;

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Caches {
    pub second_level: usize,
    pub last_level: usize,
}

impl Caches {
    /// Many virtual machines describe no cache.
    pub const COMMON: Caches = Caches { second_level: 1 << 20, last_level: 32 << 20 };

    /// By the tree at `sysfs`, which lists the caches from the smallest up.
    pub fn of(sysfs: &Path, cpu: usize) -> Caches {
        let dir = sysfs.join(format!("devices/system/cpu/cpu{cpu}/cache"));
        let number = |index: usize, name: &str| {
            let text = fs::read_to_string(dir.join(format!("index{index}/{name}"))).ok()?;
            text.trim().trim_end_matches('K').parse::<u32>().ok()
        };
        let mut caches = Caches::COMMON;
        for (index, level) in (0..).map_while(|index| Some((index, number(index, "level")?))) {
            let kib = (level > 1).then(|| number(index, "size")).flatten();
            match (level, kib.map(|kib| (kib as usize) << 10)) {
                (_, None | Some(0)) => {}
                (2, Some(bytes)) => caches.second_level = bytes,
                (_, Some(bytes)) => caches.last_level = bytes,
            }
        }
        caches
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn caches(described: &[(&str, &str)]) -> Caches {
        let sysfs = tempfile::tempdir().unwrap();
        for (index, (level, size)) in described.iter().enumerate() {
            let dir = sysfs.path().join(format!("devices/system/cpu/cpu3/cache/index{index}"));
            fs::create_dir_all(&dir).unwrap();
            fs::write(dir.join("level"), format!("{level}\n")).unwrap();
            fs::write(dir.join("size"), format!("{size}\n")).unwrap();
        }
        Caches::of(sysfs.path(), 3)
    }

    #[test]
    fn sizes_are_read_and_missing_ones_are_common() {
        let ice_lake = [("1", "48K"), ("1", "32K"), ("2", "1280K"), ("3", "55296K")];
        assert_eq!(caches(&ice_lake), Caches { second_level: 1280 << 10, last_level: 54 << 20 });
        assert_eq!(caches(&ice_lake[..3]), Caches { second_level: 1280 << 10, ..Caches::COMMON });
        assert_eq!(caches(&[("2", "0K"), ("3", "")]), Caches::COMMON);
        assert_eq!(caches(&[]), Caches::COMMON);
    }
}
