//! Reads `cxx/*.api`.

#[derive(Clone)]
pub struct Class {
    pub name: &'static str,
    pub base: Option<&'static str>,
    /// What `this` holds, such as `Comm`.
    pub handle: &'static str,
    /// The whole table, from the destructors on.
    pub methods: Vec<&'static str>,
}

pub struct Object {
    pub name: &'static str,
    pub constant: &'static str,
    pub class: &'static str,
}

pub struct Export {
    pub symbol: &'static str,
    pub method: &'static str,
    /// What `this` holds, if there is one.
    pub handle: Option<&'static str>,
}

#[derive(Default)]
pub struct Bindings {
    pub classes: Vec<Class>,
    pub objects: Vec<Object>,
    pub exports: Vec<Export>,
}

impl Bindings {
    pub fn of(abi: &str) -> Bindings {
        let files = crate::CXX.iter().filter(|file| [abi, "common"].contains(&file.stem));
        let (mut bindings, mut section) = (Bindings::default(), Vec::new());
        for row in files.flat_map(crate::File::rows) {
            let words: Vec<_> = row.trim_matches(['[', ']']).split_whitespace().collect();
            if row.starts_with('[') {
                section = words;
                if let ["class", name, ref base @ ..] = section[..] {
                    bindings.add_class(name, base.first().copied());
                }
                continue;
            }
            match (&section[..], &words[..]) {
                (["class", ..], _) => {
                    bindings.classes.last_mut().expect("it was added").methods.extend(words);
                }
                (["objects"], &[name, constant, class]) => {
                    bindings.objects.push(Object { name, constant, class });
                }
                (["exports", class @ ..], &[symbol, method]) => {
                    let handle = class.first().copied();
                    bindings.exports.push(Export { symbol, method, handle });
                }
                _ => panic!("bad row of the C++ bindings: {row}"),
            }
        }
        bindings
    }

    pub fn class(&self, name: &str) -> Option<&Class> {
        self.classes.iter().find(|class| class.name == name)
    }

    fn add_class(&mut self, name: &'static str, base: Option<&'static str>) {
        let (handle, methods) = match base.map(|base| self.class(base).expect("a base comes first"))
        {
            Some(base) => (base.handle, base.methods.clone()),
            None => (name.trim_end_matches("_Null"), vec!["destroy", "destroy_and_delete"]),
        };
        self.classes.push(Class { name, base, handle, methods });
    }
}
