//! The kinds of value that a setting can have: how each is read, shown and explained.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;

/// A setting's value. It displays in a form that the setting accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Bytes(usize),
    Count(usize),
    Text(String),
}

/// Each unit's letter, and its size as a power of two.
const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bytes(0) => f.write_str("0"),
            Self::Bytes(bytes) => {
                match UNITS.iter().find(|unit| bytes.trailing_zeros() >= unit.1) {
                    Some((letter, shift)) => write!(f, "{}{letter}iB", bytes >> shift),
                    None => write!(f, "{bytes}"),
                }
            }
            Self::Count(count) => write!(f, "{count}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

pub(super) trait Kind {
    type Parsed;

    fn parse(&self, text: &str) -> Option<Self::Parsed>;
    fn show(&self, value: &Self::Parsed) -> Value;
    /// Completes "it takes ...".
    fn accepts(&self) -> String;

    /// The words that it takes, if it takes nothing else.
    fn choices(&self) -> Vec<&'static str> {
        Vec::new()
    }
}

/// A size. Every unit is a power of 1024, however it is spelled.
pub(super) struct Bytes;

impl Kind for Bytes {
    type Parsed = usize;

    fn parse(&self, text: &str) -> Option<usize> {
        let digits = text.bytes().take_while(u8::is_ascii_digit).count();
        let unit = text[digits..].trim_start().to_ascii_uppercase();
        let shift = match unit.as_str() {
            "" | "B" => 0,
            unit => UNITS.iter().find_map(|&(letter, shift)| {
                matches!(unit.strip_prefix(letter)?, "" | "B" | "IB").then_some(shift)
            })?,
        };
        // Staying within `isize` leaves room to add a header's length to any size.
        text[..digits].parse::<isize>().ok()?.checked_mul(1 << shift).map(isize::cast_unsigned)
    }

    fn show(&self, bytes: &usize) -> Value {
        Value::Bytes(*bytes)
    }

    fn accepts(&self) -> String {
        "a size, such as 4096, 64K or 4MiB".into()
    }
}

pub(super) struct Count(pub RangeInclusive<usize>);

impl Kind for Count {
    type Parsed = usize;

    fn parse(&self, text: &str) -> Option<usize> {
        text.parse().ok().filter(|count| self.0.contains(count))
    }

    fn show(&self, count: &usize) -> Value {
        Value::Count(*count)
    }

    fn accepts(&self) -> String {
        format!("a whole number from {} to {}", self.0.start(), self.0.end())
    }
}

/// One of a few words, in any letter case.
pub(super) struct Choice<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Kind for Choice<T> {
    type Parsed = T;

    fn parse(&self, text: &str) -> Option<T> {
        self.0.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
    }

    fn show(&self, value: &T) -> Value {
        let (word, _) = self.0.iter().find(|choice| choice.1 == *value).expect("a listed choice");
        Value::Text((*word).into())
    }

    fn accepts(&self) -> String {
        format!("one of {}", self.choices().join(", "))
    }

    fn choices(&self) -> Vec<&'static str> {
        self.0.iter().map(|&(word, _)| word).collect()
    }
}

/// A shared library, or `auto` to have it found.
pub(super) struct LibraryPath;

impl Kind for LibraryPath {
    type Parsed = Option<PathBuf>;

    fn parse(&self, text: &str) -> Option<Option<PathBuf>> {
        (!text.is_empty()).then(|| (!text.eq_ignore_ascii_case("auto")).then(|| text.into()))
    }

    fn show(&self, path: &Option<PathBuf>) -> Value {
        Value::Text(path.as_ref().map_or("auto".into(), |path| path.display().to_string()))
    }

    fn accepts(&self) -> String {
        "the path of a library, or auto".into()
    }
}

/// A program and its first arguments. Whoever runs it splits it into words.
pub(super) struct ShellCommand;

impl Kind for ShellCommand {
    type Parsed = String;

    fn parse(&self, text: &str) -> Option<String> {
        (!text.is_empty()).then(|| text.into())
    }

    fn show(&self, command: &String) -> Value {
        Value::Text(command.clone())
    }

    fn accepts(&self) -> String {
        "a command, quoted as in a shell".into()
    }
}
