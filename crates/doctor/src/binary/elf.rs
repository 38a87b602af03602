//! An ELF file's header, and the symbols of an object file.

use std::os::unix::fs::FileExt;
use std::path::Path;

use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{Endianness, Object, ObjectSection, ObjectSymbol, ReadCache, ReadRef, SectionKind};

use super::image::{Image, Names};
use super::{Architecture, Binding, Elf, Export, Fault, Import, Kind, SIZE_LIMIT, dynamic};
use crate::System;

/// mpiexec reads them before it starts a program.
const MOST_CONSTANT_BYTES: u64 = 64 << 20;

impl Elf {
    /// Reads only the tables, so a large file costs no more than a small one.
    pub fn read(system: &System, path: impl AsRef<Path>) -> Result<Self, Fault> {
        Self::parse(&ReadCache::new(system.open(path)?))
    }

    pub(super) fn parse<'a>(data: impl ReadRef<'a>) -> Result<Self, Fault> {
        let size = data.len().unwrap_or_default();
        let start = data.read_bytes_at(0, size.min(20)).unwrap_or_default();
        match Architecture::of_header(start) {
            Some(it) if it.is_64_bit => parse_as::<FileHeader64<Endianness>>(data, it),
            Some(it) => parse_as::<FileHeader32<Endianness>>(data, it),
            None if size == 0 => Err(Fault::Empty),
            None if start.starts_with(&elf::ELFMAG) => Err(Fault::Corrupt("ELF header")),
            None => Err(Fault::NotElf),
        }
    }

    /// Whether the instructions of the file at `path` include `bytes`.
    pub(crate) fn code_contains(system: &System, path: &Path, bytes: &[u8]) -> bool {
        let Ok(data) = system.open(path).map(ReadCache::new) else { return false };
        let Ok(file) = object::File::parse(&data) else { return false };
        let code = file.sections().filter(|it| it.kind() == SectionKind::Text);
        code.filter(|section| section.size() <= SIZE_LIMIT)
            .any(|it| it.data().is_ok_and(|code| memchr::memmem::find(code, bytes).is_some()))
    }

    /// The read-only data of the file at `path`.
    pub(crate) fn constants(system: &System, path: &Path) -> Option<Vec<u8>> {
        let data = ReadCache::new(system.open(path).ok()?);
        let section =
            object::File::parse(&data).ok()?.section_by_name(".rodata").map(|it| it.file_range());
        let (offset, size) = section.flatten().unwrap_or_default();
        let mut bytes = vec![0; size.min(MOST_CONSTANT_BYTES) as usize];
        data.into_inner().read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }

    /// Whether it defines `name`, by the table of symbols that `strip` removes.
    pub(crate) fn has_function(system: &System, path: &Path, name: &str) -> bool {
        let Ok(data) = system.open(path).map(ReadCache::new) else { return false };
        let Ok(file) = object::File::parse(&data) else { return false };
        let strings = file.section_by_name(".strtab").filter(|it| it.size() <= MOST_CONSTANT_BYTES);
        // Reading each symbol's name is slow, and few files get that far.
        let ended = format!("{name}\0");
        let holds = |strings| memchr::memmem::find(strings, ended.as_bytes()).is_some();
        strings.is_some_and(|it| it.data().is_ok_and(holds))
            && file.symbols().any(|it| it.is_definition() && it.name() == Ok(name))
    }
}

fn parse_as<'a, Header: FileHeader<Endian = Endianness>>(
    data: impl ReadRef<'a>,
    architecture: Architecture,
) -> Result<Elf, Fault> {
    let header = Header::parse(data).map_err(|_| Fault::Corrupt("ELF header"))?;
    let endian = if architecture.is_little_endian { Endianness::Little } else { Endianness::Big };
    let kind = match header.e_type(endian) {
        elf::ET_EXEC => Kind::Program,
        elf::ET_DYN => Kind::Library,
        elf::ET_REL => Kind::Object,
        elf::ET_CORE => return Err(Fault::WrongKind("a core dump")),
        _ => return Err(Fault::Corrupt("ELF header")),
    };
    let has = data.len().unwrap_or_default();
    let sections = u64::from(header.e_shnum(endian)) * u64::from(header.e_shentsize(endian));
    let end = sections.saturating_add(header.e_shoff(endian).into());
    let mut file = Elf {
        architecture,
        kind,
        interpreter: None,
        soname: None,
        needed: Vec::new(),
        rpath: None,
        runpath: None,
        shuns_default_directories: false,
        lacks_sections: end > has,
        exports: Vec::new(),
        imports: Vec::new(),
        versions: Vec::new(),
        version_needs: Vec::new(),
    };
    if kind == Kind::Object {
        if file.lacks_sections {
            return Err(Fault::Truncated { has, needs: end });
        }
        read_object(header, endian, data, &mut file).ok_or(Fault::Corrupt("symbol table"))?;
        return Ok(file);
    }
    let segments = header.program_headers(endian, data).ok().filter(|it| !it.is_empty());
    let segments = segments.ok_or(Fault::Corrupt("program headers"))?;
    let image = Image::<Header, _>::new(data, endian, segments)?;
    if let Some(segment) = image.segment(elf::PT_INTERP) {
        let name = segment.interpreter(endian, data).ok().flatten();
        let name = name.ok_or(Fault::Corrupt("loader's name"))?;
        file.interpreter = Some(String::from_utf8_lossy(name).into());
    }
    dynamic::read(&image, &mut file)?;
    Ok(file)
}

fn read_object<'a, Header: FileHeader<Endian = Endianness>>(
    header: &Header,
    endian: Endianness,
    data: impl ReadRef<'a>,
    file: &mut Elf,
) -> Option<()> {
    let sections = header.sections(endian, data).ok()?;
    let table = sections.symbols(endian, data, elf::SHT_SYMTAB).ok()?;
    if table.is_empty() {
        return Some(());
    }
    let names = Names::new(sections.section(table.string_section()).ok()?.data(endian, data).ok()?);
    for symbol in table.iter().filter(|symbol| !symbol.is_local()) {
        let mut name = names.text(symbol.st_name(endian).into())?;
        name.truncate(name.find('@').unwrap_or(name.len()));
        if !symbol.is_undefined(endian) {
            let export = Export { name, version: None, is_compatibility: false, is_oldest: true };
            file.exports.push(export);
        } else if !symbol.is_weak() {
            file.imports.push(Import { name, version: None, binding: Binding::AtStart });
        }
    }
    Some(())
}
