//! Reads `constants/*.api`.

/// The ABIs, in the order of the table's columns.
pub const COLUMNS: usize = 3;

/// Handles that MPI 3.0 removed, and that programs still name in every binding.
pub const REMOVED_HANDLES: [&str; 2] = ["MPI_LB", "MPI_UB"];

/// The combiners that it removed. No datatype has one, so each needs only a value that is free.
pub const REMOVED_COMBINERS: [(&str, &str); 3] = [
    ("MPI_COMBINER_HVECTOR_INTEGER", "197"),
    ("MPI_COMBINER_HINDEXED_INTEGER", "198"),
    ("MPI_COMBINER_STRUCT_INTEGER", "199"),
];

pub struct Constant {
    pub name: &'static str,
    pub values: [Option<i64>; COLUMNS],
    /// For each ABI, whether its headers lack the name, so that the value is the table's choice.
    pub chosen: [bool; COLUMNS],
    /// The exported object whose address is the handle in Open MPI's ABI.
    pub object_symbol: Option<&'static str>,
}

impl Constant {
    pub fn standard(&self) -> i64 {
        self.values[0].unwrap_or_else(|| panic!("{} has no standard value", self.name))
    }

    /// Its name in Rust: `MPI_INT` is `INT`, and `MPI_2INT` is `TWO_INT`.
    pub fn short_name(&self) -> String {
        self.name.replace("MPI_2", "TWO_").replace("MPI_", "")
    }
}

pub enum Form {
    /// Predefined handles of one kind of object.
    Handle {
        object: &'static str,
    },
    /// A closed set of integers, which becomes a Rust enum. Variants drop the prefix.
    Enum {
        name: &'static str,
        prefix: &'static str,
    },
    Int,
    Typed {
        c_type: &'static str,
    },
}

pub struct Section {
    pub form: Form,
    /// More of an earlier section's handles or enum, which the standard ABI and its header lack.
    pub hidden: bool,
    pub constants: Vec<Constant>,
}

pub fn sections() -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for row in crate::CONSTANTS.iter().flat_map(crate::File::rows) {
        if let Some(title) = row.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let (hidden, title) =
                title.strip_prefix("hidden ").map_or((false, title), |rest| (true, rest));
            let form = parse_form(title).unwrap_or_else(|| panic!("bad section: {row}"));
            sections.push(Section { form, hidden, constants: Vec::new() });
        } else {
            let constant = parse_constant(row).unwrap_or_else(|| panic!("bad constant: {row}"));
            sections.last_mut().expect("a section comes first").constants.push(constant);
        }
    }
    sections
}

fn parse_form(title: &'static str) -> Option<Form> {
    Some(match title.split_once(' ').unwrap_or((title, "")) {
        ("handle", object) => Form::Handle { object },
        ("enum", rest) => rest.split_once(' ').map(|(name, prefix)| Form::Enum { name, prefix })?,
        ("typed", c_type) => Form::Typed { c_type },
        ("int", "") => Form::Int,
        _ => return None,
    })
}

fn parse_constant(row: &'static str) -> Option<Constant> {
    let mut words = row.split_whitespace();
    let name = words.next()?;
    let (mut values, mut chosen) = ([None; COLUMNS], [false; COLUMNS]);
    for column in 0..COLUMNS {
        let word = words.next()?;
        let bracketed = word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        (values[column], chosen[column]) =
            (parse_value(bracketed.unwrap_or(word))?, bracketed.is_some());
    }
    let object_symbol = words.next();
    words.next().is_none().then_some(Constant { name, values, chosen, object_symbol })
}

fn parse_value(word: &str) -> Option<Option<i64>> {
    match word.strip_prefix("0x") {
        _ if word == "-" => Some(None),
        Some(hex) => i64::from_str_radix(hex, 16).ok().map(Some),
        None => word.parse().ok().map(Some),
    }
}
