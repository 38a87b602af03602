//! The patterns of symbol names in `bindings/*.api`.

/// Every name that `pattern` stands for.
pub fn expand(pattern: &str, objects: &[&str]) -> Vec<String> {
    if let Some((before, rest)) = pattern.split_once('{') {
        let (list, after) = rest.split_once('}').unwrap_or_else(|| panic!("bad name: {pattern}"));
        let choices: Vec<String> = match list {
            "object" => objects.iter().map(|object| object.to_lowercase()).collect(),
            "rank" => (1..=15).map(|rank| format!("r{rank}")).chain(["scalar".into()]).collect(),
            _ => list.split(',').map(Into::into).collect(),
        };
        let each = |choice| expand(&format!("{before}{choice}{after}"), objects);
        return choices.iter().flat_map(each).collect();
    }
    match (pattern.split_once("::"), pattern.strip_suffix('*')) {
        // gfortran's, Intel's, and NVIDIA's.
        (Some((module, name)), _) => {
            vec![
                gfortran(module, name),
                format!("{module}_mp_{name}_"),
                format!("{module}_{name}_"),
            ]
        }
        (_, Some(name)) => {
            vec![format!("{name}_"), format!("{name}__"), name.into(), name.to_uppercase()]
        }
        _ => vec![pattern.into()],
    }
}

/// gfortran's name for a member of a module.
pub fn gfortran(module: &str, name: &str) -> String {
    format!("__{module}_MOD_{name}")
}
