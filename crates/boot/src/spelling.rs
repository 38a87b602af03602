//! Finds the name that a mistyped one was meant to be.

/// The candidate with the fewest edits from `typed`, in any letter case; the first of equals.
/// One that begins or ends with what was typed counts as a single edit away.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    candidates.into_iter().min_by_key(|candidate| {
        let candidate = candidate.to_lowercase();
        let edits = strsim::osa_distance(&typed, &candidate);
        let shortened = candidate.starts_with(&typed) || candidate.ends_with(&typed);
        (if shortened { edits.min(1) } else { edits }, edits)
    })
}

/// The nearest candidate, if `typed` is so like it as to be a slip or a short form.
pub fn slip_for<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    nearest(&typed, candidates).filter(|candidate| {
        let candidate = candidate.to_lowercase();
        candidate.starts_with(&typed) || strsim::osa_distance(&typed, &candidate) <= typed.len() / 3
    })
}
