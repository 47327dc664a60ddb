//! What `SET` and `-D` change.

mod emit;
mod enforcement;
mod job;
mod optimizer;
mod recovery;
mod server;
mod takeover;

use std::collections::BTreeMap;
use std::time::Duration;

pub use emit::Emit;
pub use enforcement::{Enforcement, Lengths, Nesting};
pub use optimizer::{Optimization, Optimizer};
pub use recovery::{Recovery, Restart, RestartStrategy};
use serde::{Deserialize, Serialize};
pub use takeover::{Moment, Takeover};

use crate::key_group::KEY_GROUPS;
use crate::time::Zone;
use crate::{ByteSize, Error, OptionValue, Result, secret};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub job_name: Option<String>,
    /// Whether queries read bounded tables to their end, and give final rows only.
    pub batch: bool,
    /// Whether each query waits for the bounded ones before it.
    pub dml_sync: bool,
    /// Whether the hint OPTIONS is allowed.
    pub dynamic_table_options: bool,
    pub parallelism: usize,
    /// How many `weir run` spreads a job over. The parallelism is a multiple of it.
    pub processes: usize,
    /// Whether all machines of a cluster have the same files at its tables' paths.
    pub shares_files: bool,
    /// The start of a batch query, for a job whose processes must all plan it alike.
    pub planned_at: Option<i64>,
    pub zone: Zone,
    /// `None` leaves rounds to the engine. `Some(false)` asks for an update from every row.
    pub mini_batch: Option<bool>,
    pub mini_batch_size: Option<usize>,
    pub mini_batch_latency: Option<Duration>,
    /// For `weir test`: each round and its watermarks take effect before more is read.
    pub lockstep: bool,
    /// For `weir run --shadow`: no source is told how far the job has come.
    pub is_shadow: bool,
    /// The folder of the plugins that stand in for JVM code.
    pub plugin_path: Option<String>,
    pub optimizer: Optimizer,
    pub state_ttl: Option<Duration>,
    pub emit: Emit,
    /// For the whole job. State beyond it spills to disk.
    pub state_memory: ByteSize,
    /// For the job's process on a server.
    pub job_memory: Option<ByteSize>,
    pub idle_timeout: Option<Duration>,
    /// Whether a source of captured changes may give one twice.
    pub cdc_events_duplicate: bool,
    pub enforcement: Enforcement,
    /// How far ahead of the clock an event time may be.
    pub max_future: Option<Duration>,
    pub dead_letter_table: Option<String>,
    pub recovery: Recovery,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            job_name: None,
            batch: false,
            dml_sync: false,
            dynamic_table_options: true,
            parallelism: 1,
            processes: 1,
            shares_files: false,
            planned_at: None,
            zone: Zone::system(),
            mini_batch: None,
            mini_batch_size: None,
            mini_batch_latency: None,
            lockstep: false,
            is_shadow: false,
            plugin_path: None,
            optimizer: Optimizer::default(),
            state_ttl: None,
            emit: Emit::default(),
            state_memory: ByteSize(4 << 30),
            job_memory: None,
            idle_timeout: None,
            cdc_events_duplicate: false,
            enforcement: Enforcement::default(),
            max_future: None,
            dead_letter_table: None,
            recovery: Recovery::default(),
        }
    }
}

pub const PLANNED_AT: &str = "$internal.planned-at";

type Apply = fn(&mut Settings, &str) -> Result<()>;

/// What a setting does, and what `docs/reference.md` says of it.
pub struct Setting {
    /// The current one is first.
    pub names: &'static [&'static str],
    /// Empty if no value stands for its absence.
    pub default: &'static str,
    pub effect: &'static str,
    apply: Apply,
}

impl Setting {
    const fn new(names: &'static [&'static str], default: &'static str, effect: &'static str) -> Self {
        Self { names, default, effect, apply: |_, _| Ok(()) }
    }

    const fn does(self, apply: Apply) -> Self {
        Self { apply, ..self }
    }
}

pub const GROUPS: [(&str, &[Setting]); 7] = [
    ("Jobs", job::SETTINGS),
    ("Checkpoints and restarts", recovery::SETTINGS),
    ("Early and late results", emit::SETTINGS),
    ("Constraints of sinks", enforcement::SETTINGS),
    ("The optimizer", optimizer::SETTINGS),
    ("Takeovers", takeover::SETTINGS),
    ("Servers", server::SETTINGS),
];

/// Flink's settings that change results, each with the one value whose results Weir gives.
pub const FIXED: &[(&str, &str)] = &[
    ("table.builtin-catalog-name", "default_catalog"),
    ("table.builtin-database-name", "default_database"),
    ("table.sql-dialect", "default"),
    ("table.exec.legacy-cast-behaviour", "disabled"),
    ("table.legacy-nested-row-nullability", "false"),
    ("table.column-expansion-strategy", ""),
];

fn assign<T>(setting: &mut T, value: T) -> Result<()> {
    *setting = value;
    Ok(())
}

fn unless_zero(text: &str) -> Result<Option<Duration>> {
    Ok(Some(Duration::parse(text)?).filter(|duration| !duration.is_zero()))
}

/// The settings of a session as they were given, which is what lets `RESET` undo one.
#[derive(Clone, Debug, Default)]
pub struct Configuration {
    /// Each by its current name.
    given: BTreeMap<String, String>,
    /// What a server insists on.
    forced: BTreeMap<String, String>,
    warned: Vec<String>,
    /// Whether a setting that has no effect gets no warning.
    pub quiet: bool,
}

impl Configuration {
    pub fn quiet() -> Self {
        Self { quiet: true, ..Self::default() }
    }

    pub fn without_effect(&self) -> impl Iterator<Item = &str> {
        let is_fixed = |key: &str| FIXED.iter().any(|(name, _)| *name == key);
        self.given.keys().map(String::as_str).filter(move |key| find(key).is_none() && !is_fixed(key))
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        if let Some(Setting { apply, .. }) = find(key) {
            apply(&mut Settings::default(), value)
                .map_err(|error| error.context(format_args!("setting '{key}'")))?;
        } else if let Some((_, only)) = FIXED.iter().find(|(name, _)| *name == key) {
            if !only.eq_ignore_ascii_case(value.trim()) {
                return Err(Error::unsupported(format_args!("the setting '{key}' = '{value}'")));
            }
        } else {
            let names = all().map(|setting| setting.names[0]);
            if key.starts_with("weir.") {
                return Err(Error::invalid(format_args!("unknown setting '{key}'")).suggesting(key, names));
            }
            if !self.quiet && !self.warned.iter().any(|warned| warned == key) {
                let near = names.into_iter().find(|name| strsim::damerau_levenshtein(name, key) <= 2);
                let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
                log::warn!("the setting '{key}' has no effect in Weir{hint}");
                self.warned.push(key.to_owned());
            }
        }
        self.given.insert(current_name(key).to_owned(), value.to_owned());
        Ok(())
    }

    /// Returns one setting, or all, to what `initial` has.
    pub fn reset(&mut self, key: Option<&str>, initial: &Self) {
        let affected = |name: &str| key.is_none_or(|key| current_name(key) == name);
        self.given.retain(|name, _| !affected(name));
        self.given.extend(initial.given.clone().into_iter().filter(|(name, _)| affected(name)));
    }

    /// Like [`set`](Self::set), but no later `SET` or `RESET` undoes it.
    pub fn force(&mut self, key: &str, value: &str) -> Result<()> {
        self.clone().set(key, value)?;
        self.forced.insert(current_name(key).to_owned(), value.to_owned());
        Ok(())
    }

    pub fn set_all<'a>(
        &mut self,
        settings: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<()> {
        settings.into_iter().try_for_each(|(key, value)| self.set(key, value))
    }

    pub fn given(&self) -> &BTreeMap<String, String> {
        &self.given
    }

    pub fn forced(&self) -> &BTreeMap<String, String> {
        &self.forced
    }

    /// One of the settings that a server reads for itself, if it is given.
    pub fn get<T: OptionValue>(&self, key: &str) -> Result<Option<T>> {
        self.given.get(key).map(|text| T::parse(text)).transpose()
    }

    pub fn get_or_default<T: OptionValue>(&self, key: &str) -> Result<T> {
        self.get(key)?.map_or_else(|| T::parse(find(key).map_or("", |setting| setting.default)), Ok)
    }

    /// The settings that were given, with stars for each value that may be a secret.
    pub fn shown(&self) -> impl Iterator<Item = (&str, String)> {
        self.given.iter().map(|(key, value)| {
            let is_secret = secret::is_secret(key) || key.to_lowercase().contains("key");
            (key.as_str(), if is_secret { secret::STARS.to_owned() } else { secret::mask(value) })
        })
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for (key, value) in self.given.iter().chain(&self.forced) {
            find(key).map_or(Ok(()), |setting| (setting.apply)(&mut settings, value))?;
        }
        let spread = settings.parallelism.next_multiple_of(settings.processes);
        settings.parallelism = if spread > KEY_GROUPS { spread - settings.processes } else { spread };
        if settings.batch {
            // As in Flink, a batch job forgets nothing and takes no checkpoints.
            settings.state_ttl = None;
            settings.recovery = Recovery { restart: settings.recovery.restart, ..Recovery::default() };
        }
        Ok(settings)
    }
}

fn all() -> impl Iterator<Item = &'static Setting> {
    GROUPS.iter().flat_map(|(_, settings)| *settings)
}

fn find(key: &str) -> Option<&'static Setting> {
    all().find(|setting| setting.names.contains(&key))
}

fn current_name(key: &str) -> &str {
    find(key).map_or(key, |setting| setting.names[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_default_changes_nothing() {
        // The runtime fills these in.
        let mut expected = Settings::default();
        (expected.recovery.retained, expected.recovery.outbox_limit) = (Some(1), Some(ByteSize(1 << 30)));
        let mut configuration = Configuration::default();
        for setting in all().filter(|setting| !setting.default.is_empty()) {
            configuration.set(setting.names[0], setting.default).unwrap();
        }
        assert_eq!(configuration.settings().unwrap(), expected);
    }
}
