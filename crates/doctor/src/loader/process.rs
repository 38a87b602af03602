//! Loads a program's libraries, breadth first, each once.

use std::iter;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{getgid, getuid};

use super::{Miss, Place, Search};
use crate::System;
use crate::binary::{Elf, Fault, Kind};

pub struct Process<'a> {
    pub search: Search<'a>,
    /// In the order in which symbols are looked up. The first is the file examined.
    pub objects: Vec<Object>,
    pub failures: Vec<Failure>,
}

pub struct Object {
    pub path: PathBuf,
    pub elf: Elf,
    pub place: Place,
    /// The index of the object that first needed it.
    pub parent: Option<usize>,
    /// Other files that the search would have reached later.
    pub hides: Vec<(PathBuf, Place)>,
    pub passed_over: Vec<(PathBuf, Miss)>,
    /// The names by which it was asked for.
    names: Vec<String>,
    /// The value of `$ORIGIN`.
    pub(super) origin: PathBuf,
    identity: Option<(u64, u64)>,
}

/// A library that is not loaded.
pub struct Failure {
    pub name: String,
    /// The index of the object in need.
    pub needer: usize,
    /// What asked for it, if it is a preload, which the loader then does without.
    pub preloaded_by: Option<&'static str>,
    /// The file at which the search ended, and why it is of no use.
    pub unusable: Option<(PathBuf, Place, Fault)>,
    pub passed_over: Vec<(PathBuf, Miss)>,
}

impl Object {
    fn new(system: &System, path: PathBuf, elf: Elf, place: Place) -> Self {
        // The kernel tells a program its real path; a library keeps the one it was found by.
        let real = system.resolve(&path).ok().filter(|_| elf.is_program());
        let mut origin = real.unwrap_or_else(|| system.absolute(&path));
        origin.pop();
        let identity = identity(system, &path);
        let (hides, passed_over, names) = Default::default();
        Self { path, elf, place, parent: None, hides, passed_over, names, origin, identity }
    }

    /// The name by which others need it.
    pub fn name(&self) -> String {
        self.names.first().cloned().unwrap_or_else(|| self.elf.name(&self.path))
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names.iter().chain(&self.elf.soname).any(|known| known == name)
    }
}

impl<'a> Process<'a> {
    /// Runs the model for `elf`, the contents of `path`. A library is loaded as by `dlopen`.
    pub fn load(system: &'a System, path: &Path, elf: Elf) -> Self {
        Self::load_among(system, path, elf, &[])
    }

    /// The same, where the `linked` libraries, each with its soname, come before any search.
    pub fn load_among(
        system: &'a System,
        path: &Path,
        elf: Elf,
        linked: &'a [(String, PathBuf)],
    ) -> Self {
        let linked = if elf.is_program() { &[] } else { linked };
        Self::load_redirected(system, path, elf, linked)
    }

    /// The same for a program too, as under Verbatim's mpiexec.
    pub(crate) fn load_redirected(
        system: &'a System,
        path: &Path,
        elf: Elf,
        first: &'a [(String, PathBuf)],
    ) -> Self {
        let mut search = Search::new(system, elf.architecture, elf.interpreter.as_deref());
        search.linked = first;
        search.is_secure = elf.is_program() && changes_identity(system, path);
        let is_static = elf.is_program() && elf.interpreter.is_none();
        let objects = vec![Object::new(system, path.into(), elf, Place::Examined)];
        let mut process = Self { search, objects, failures: Vec::new() };
        if is_static {
            return process;
        }
        for (source, name) in process.preloads() {
            process.need(&name, 0, Some(source));
        }
        let mut next = 0;
        while let Some(object) = process.objects.get(next) {
            for name in object.elf.needed.clone() {
                process.need(&name, next, None);
            }
            next += 1;
        }
        process
    }

    pub fn root(&self) -> &Object {
        &self.objects[0]
    }

    /// The index of the object that answers to `name`.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.objects.iter().position(|object| object.answers_to(name))
    }

    /// The object at `index`, the one that needed it, and so on.
    pub fn chain(&self, index: usize) -> Vec<&Object> {
        let parent = |object: &&Object| object.parent.map(|index| &self.objects[index]);
        iter::successors(self.objects.get(index), parent).collect()
    }

    /// Whether every library that is needed is loaded.
    pub fn is_complete(&self) -> bool {
        self.failures.iter().all(|failure| failure.preloaded_by.is_some())
    }

    fn preloads(&self) -> Vec<(&'static str, String)> {
        let system = self.search.system;
        let variable = system.variable("LD_PRELOAD").filter(|_| !self.search.is_secure);
        let variable = variable.unwrap_or_default().to_string_lossy();
        let file = system.text("/etc/ld.so.preload").unwrap_or_default();
        let lines = file.lines().filter_map(|line| line.split('#').next());
        let lists = iter::once(("LD_PRELOAD", &*variable));
        let lists = lists.chain(lines.map(|line| ("/etc/ld.so.preload", line)));
        let names = lists.flat_map(|(source, list)| {
            let names = list.split([' ', '\t', ':']).filter(|name| !name.is_empty());
            names.map(move |name| (source, name.into()))
        });
        names.collect()
    }

    fn need(&mut self, name: &str, needer: usize, preloaded_by: Option<&'static str>) {
        let has_failed = |it: &Failure| it.name == name && it.preloaded_by.is_none();
        if self.position(name).is_some() || self.failures.iter().any(has_failed) {
            return;
        }
        let system = self.search.system;
        let mut outcome = self.search.find(name, &self.chain(needer));
        // The loader is in memory before any search, though it joins the order only when needed.
        if let Some(loader) = self.search.loader.as_ref().filter(|it| it.ends_with(name))
            && system.exists(loader)
        {
            outcome.hits = vec![(loader.clone(), Place::Interpreter)];
        }
        let (mut hits, passed_over) = (outcome.hits.into_iter(), outcome.misses);
        let mut failure =
            Failure { name: name.into(), needer, preloaded_by, unusable: None, passed_over };
        let Some((path, place)) = hits.next() else { return self.failures.push(failure) };
        let mut seen = vec![identity(system, &path)];
        if let Some(loaded) = self.objects.iter_mut().find(|it| it.identity == seen[0]) {
            return loaded.names.push(name.into());
        }
        let elf = match read_library(system, &path) {
            Ok(elf) => elf,
            Err(fault) => {
                failure.unusable = Some((path, place, fault));
                return self.failures.push(failure);
            }
        };
        let mut object = Object::new(system, path, elf, preloaded_by.map_or(place, Place::Preload));
        for (path, place) in hits {
            let identity = identity(system, &path);
            if !seen.contains(&identity) {
                seen.push(identity);
                object.hides.push((path, place));
            }
        }
        object.parent = Some(needer);
        object.passed_over = failure.passed_over;
        object.names.push(name.into());
        self.objects.push(object);
    }
}

pub(super) fn read_library(system: &System, path: &Path) -> Result<Elf, Fault> {
    let elf = Elf::read(system, path)?;
    match elf.kind {
        Kind::Library => Ok(elf),
        Kind::Program => Err(Fault::WrongKind("a program, not a shared library")),
        Kind::Object => Err(Fault::WrongKind("an object file, not a shared library")),
    }
}

pub(super) fn identity(system: &System, path: &Path) -> Option<(u64, u64)> {
    system.metadata(path).ok().map(|it| (it.dev(), it.ino()))
}

fn changes_identity(system: &System, program: &Path) -> bool {
    system.metadata(program).is_ok_and(|file| {
        let sets_user = file.mode() & 0o4000 != 0 && file.uid() != getuid().as_raw();
        sets_user || (file.mode() & 0o2010 == 0o2010 && file.gid() != getgid().as_raw())
    })
}
