//! The `WITH (...)` options of tables and functions, and the values that options and settings take.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Span};

/// Options as written. `${NAME}` is still in their values, so a plan holds no secret from the environment.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Options {
    entries: BTreeMap<String, (String, Span)>,
    /// Where to point when an option is missing.
    pub span: Span,
}

impl Options {
    pub fn insert(&mut self, key: impl Into<String>, value: impl Into<String>, span: Span) {
        self.entries.insert(key.into(), (value.into(), span));
    }

    pub fn extend(&mut self, other: Self) {
        self.entries.extend(other.entries);
    }

    pub fn remove(&mut self, key: &str) {
        self.entries.remove(key);
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.entries.get(key).map(|(value, _)| value.as_str())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.entries.iter().map(|(key, (value, _))| (key.as_str(), value.as_str()))
    }

    pub fn span_of(&self, key: &str) -> Span {
        self.entries.get(key).map_or(self.span, |(_, span)| *span)
    }

    /// Replaces each `${NAME}` by what `variable` gives for it. `$${` stands for a plain `${`.
    pub fn expand(&self, variable: impl Fn(&str) -> Result<String>) -> Result<Self> {
        let mut expanded = self.clone();
        for (key, (value, span)) in &mut expanded.entries {
            *value =
                expand(value, &variable).map_err(|e| e.context(format_args!("option '{key}'")).at(*span))?;
        }
        Ok(expanded)
    }

    pub fn reader(&self) -> OptionReader<'_> {
        OptionReader { options: self, known: RefCell::default() }
    }
}

fn expand(mut rest: &str, variable: &impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once("${") {
        expanded += before;
        rest = after;
        if before.ends_with('$') {
            expanded.push('{');
            continue;
        }
        let unclosed = || Error::invalid("`${` has no closing `}`").with_help("write `$${` for a plain `${`");
        let (name, after) = after.split_once('}').ok_or_else(unclosed)?;
        expanded += &variable(name)?;
        rest = after;
    }
    Ok(expanded + rest)
}

/// For options that stand in no script.
impl<'a> FromIterator<(&'a str, &'a str)> for Options {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(pairs: I) -> Self {
        let mut options = Self::default();
        pairs.into_iter().for_each(|(key, value)| options.insert(key, value, Span::default()));
        options
    }
}

impl PartialEq for Options {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Options {}

/// Shows the keys alone, as values may be secrets.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.entries.keys()).finish()
    }
}

/// Reads options and remembers which were asked for, so that [`finish`](Self::finish) can refuse the others.
pub struct OptionReader<'a> {
    options: &'a Options,
    known: RefCell<BTreeMap<String, OptionUse>>,
}

/// How an option is read, which is what `docs/reference.md` says of it.
#[derive(Clone, Default)]
pub struct OptionUse {
    /// Empty if its value is not looked at.
    pub takes: String,
    pub default: Option<String>,
}

impl<'a> OptionReader<'a> {
    pub fn get<T: OptionValue>(&self, key: &str) -> Result<Option<T>> {
        self.note(key, T::TAKES, None);
        self.options.get(key).map(T::parse).transpose().map_err(|error| self.blame(key, error))
    }

    pub fn get_or<T: OptionValue>(&self, key: &str, default: T) -> Result<T> {
        let given = self.get(key)?;
        self.note(key, T::TAKES, Some(default.spell()));
        Ok(given.unwrap_or(default))
    }

    fn note(&self, key: &str, takes: &str, default: Option<String>) {
        self.known.borrow_mut().insert(key.to_owned(), OptionUse { takes: takes.to_owned(), default });
    }

    /// The options that were asked for so far.
    pub fn uses(&self) -> BTreeMap<String, OptionUse> {
        self.known.borrow().clone()
    }

    pub fn require<T: OptionValue>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| {
            let known = self.known.borrow();
            let unread = self.options.iter().map(|(key, _)| key).filter(|key| !known.contains_key(*key));
            let error = Error::invalid(format_args!("the option '{key}' is missing"));
            match unread.into_iter().find(|other| crate::closest(other, [key]).is_some()) {
                Some(typo) => error
                    .at(self.options.span_of(typo))
                    .with_help(format!("did you mean `{key}` for `{typo}`?")),
                None => error.at(self.options.span),
            }
        })
    }

    /// Reads an option that names one of `choices`, in any case.
    pub fn choice<T: Clone>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.note(key, &Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`"))).join(", "), None);
        self.options
            .get(key)
            .map(|text| choose(text, choices))
            .transpose()
            .map_err(|error| self.blame(key, error))
    }

    /// The options that start with `prefix`, without it.
    pub fn with_prefix(&self, prefix: &str) -> Vec<(&'a str, &'a str)> {
        let matching = || self.options.iter().filter(|(key, _)| key.starts_with(prefix));
        self.note(&format!("{prefix}*"), String::TAKES, None);
        matching().for_each(|(key, _)| self.ignore(&[key]));
        matching().map(|(key, value)| (&key[prefix.len()..], value)).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.options.get(key).is_some()
    }

    /// Accepts options that tune Flink and mean nothing here.
    pub fn ignore(&self, keys: &[&str]) {
        keys.iter().for_each(|&key| _ = self.known.borrow_mut().entry(key.to_owned()).or_default());
    }

    /// Makes an error about one option, and points at it.
    pub fn blame(&self, key: &str, error: Error) -> Error {
        error.context(format_args!("option '{key}'")).at(self.options.span_of(key))
    }

    pub fn invalid(&self, key: &str, message: impl fmt::Display) -> Error {
        self.blame(key, Error::invalid(message))
    }

    /// Fails on an option that nobody asked for. `owner` completes "unknown option for ...".
    pub fn finish(&self, owner: impl fmt::Display) -> Result<()> {
        let known = self.known.borrow();
        let Some((key, _)) = self.options.iter().find(|(key, _)| !known.contains_key(*key)) else {
            return Ok(());
        };
        let list = known.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        Err(Error::invalid(format_args!("unknown option '{key}' for {owner}"))
            .with_help(format_args!("the options are {list}"))
            .suggesting(key, known.keys())
            .at(self.options.span_of(key)))
    }
}

pub(crate) fn choose<T: Clone>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|(_, value)| value.clone()).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        Error::invalid(format_args!("'{text}' is not one of {}", names.join(", "))).suggesting(text, names)
    })
}

pub trait OptionValue: Sized + fmt::Debug {
    const TAKES: &str;

    fn parse(text: &str) -> Result<Self>;

    /// As the reference shows a default.
    fn spell(&self) -> String {
        format!("{self:?}")
    }
}

impl OptionValue for String {
    const TAKES: &str = "text";

    fn spell(&self) -> String {
        self.clone()
    }

    fn parse(text: &str) -> Result<Self> {
        Ok(text.to_owned())
    }
}

impl OptionValue for bool {
    const TAKES: &str = "`true`, `false`";

    fn parse(text: &str) -> Result<Self> {
        choose(text, &[("true", true), ("false", false)])
    }
}

/// Flink separates the items of a list with semicolons.
impl OptionValue for Vec<String> {
    const TAKES: &str = "a list, with `;` between items";

    fn spell(&self) -> String {
        self.join(";")
    }

    fn parse(text: &str) -> Result<Self> {
        Ok(text.split(';').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }
}

macro_rules! number_options {
    ($($ty:ty: $expected:literal),*) => {$(
        impl OptionValue for $ty {
            const TAKES: &str = $expected;

            fn parse(text: &str) -> Result<Self> {
                text.trim().parse().map_err(|_| Error::invalid(format_args!("'{text}' is not {}", $expected)))
            }
        }
    )*};
}

number_options!(
    i64: "a whole number",
    u64: "a whole number from 0 up",
    usize: "a whole number from 0 up",
    std::num::NonZeroUsize: "a whole number from 1 up",
    f64: "a number"
);

/// Splits `10 s` into its number and its unit, in lower case.
fn quantity(text: &str) -> Option<(u64, String)> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((number.parse().ok()?, unit.trim().to_lowercase()))
}

/// Flink's spellings. A bare number is milliseconds.
impl OptionValue for Duration {
    const TAKES: &str = "a duration";

    fn parse(text: &str) -> Result<Self> {
        let duration = quantity(text).and_then(|(count, unit)| {
            let nanos: u64 = match unit.as_str() {
                "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
                "µs" | "us" | "micro" | "micros" | "microsecond" | "microseconds" => 1000,
                "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
                "s" | "sec" | "secs" | "second" | "seconds" => 1_000_000_000,
                "m" | "min" | "minute" | "minutes" => 60_000_000_000,
                "h" | "hour" | "hours" => 3_600_000_000_000,
                "d" | "day" | "days" => 86_400_000_000_000,
                _ => return None,
            };
            Some(Duration::from_nanos(count.saturating_mul(nanos)))
        });
        let iso =
            || text.starts_with('P').then(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok())?;
        // Any longer, and adding it to the clock could overflow.
        duration.or_else(iso).map(|time| time.min(Duration::from_nanos(u64::MAX))).ok_or_else(|| {
            Error::invalid(format_args!("'{text}' is not a duration, such as '500 ms', '10 s' or '1 h'"))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ByteSize(pub usize);

impl OptionValue for ByteSize {
    const TAKES: &str = "a size";

    fn spell(&self) -> String {
        self.to_string()
    }

    fn parse(text: &str) -> Result<Self> {
        let bytes = quantity(text).and_then(|(count, unit)| {
            let shift = match unit.as_str() {
                "" | "b" | "bytes" => 0,
                "k" | "kb" | "kib" | "kibibytes" => 10,
                "m" | "mb" | "mib" | "mebibytes" => 20,
                "g" | "gb" | "gib" | "gibibytes" => 30,
                "t" | "tb" | "tib" | "tebibytes" => 40,
                _ => return None,
            };
            usize::try_from(count.checked_mul(1 << shift)?).ok()
        });
        bytes.map(Self).ok_or_else(|| Error::invalid(format_args!("'{text}' is not a size, such as '64 mb'")))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|(shift, _)| self.0 >> shift > 0);
        let (shift, name) = unit.unwrap_or((0, "bytes"));
        write!(f, "{} {name}", (self.0 as f64 * 10.0 / (1u64 << shift) as f64).round() / 10.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_expand_and_can_be_escaped() {
        let variable =
            |name: &str| if name == "HOST" { Ok("db".to_owned()) } else { crate::access::variable(name) };
        assert_eq!(expand("${HOST}:1/$${HOST}/$5", &variable).unwrap(), "db:1/${HOST}/$5");
        assert!(expand("${NO_PORT}", &variable).unwrap_err().message().contains("NO_PORT is not set"));
    }

    #[test]
    fn durations_and_sizes_take_flinks_spellings() {
        let seconds = ["90000", "90s", " 90 Seconds", "PT1M30S"].map(|text| Duration::parse(text).unwrap());
        assert_eq!(seconds, [Duration::from_secs(90); 4]);
        assert_eq!(Duration::parse("PT2562047788015215H").unwrap(), Duration::from_nanos(u64::MAX));
        assert!(Duration::parse("1.5 s").is_err());
        assert_eq!(ByteSize::parse("64MB").unwrap().to_string(), "64 MiB");
    }
}
