//! Versions of plugins, and moving running jobs from one to another.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use weir_types::time::now_millis;
use weir_types::{Error, Result};

use crate::jobs::{Job, Pin, Pins};
use crate::server::Server;
use crate::store::{Store, Table, Writes};
use crate::{api, blobs, describe};

pub(crate) const SCHEME: &str = "registry:";
const MAX_NAME: usize = 100;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub name: String,
    pub current: u32,
    /// They count from 1. Each is stored by itself, so that a push costs the same however many came before.
    #[serde(skip)]
    pub versions: Vec<Version>,
    pub automatic_rollbacks: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Version {
    plugin: String,
    pub sha256: String,
    bytes: u64,
    pushed_at: i64,
    contents: String,
    /// The version that was current when it came.
    replaced: Option<u32>,
    rolled_back: Option<String>,
}

impl Entry {
    /// By their names.
    pub fn read_all(store: &Store) -> Result<BTreeMap<String, Self>> {
        let entries = store.all::<Self>(Table::Plugins)?.into_iter();
        let mut entries = BTreeMap::from_iter(entries.map(|entry| (entry.name.clone(), entry)));
        let lost = |what| Error::integrity(format_args!("the server's database has lost {what}"));
        for version in store.all::<Version>(Table::Versions)? {
            let entry = entries.get_mut(&version.plugin);
            entry.ok_or_else(|| lost(format!("the plugin `{}`", version.plugin)))?.versions.push(version);
        }
        // To go on would delete their files as unused.
        if let Some(entry) = entries.values().find(|entry| entry.current_pin().is_err()) {
            return Err(lost(format!("versions of the plugin `{}`", entry.name)));
        }
        Ok(entries)
    }

    fn changes_since(&self, stored: Option<&Self>) -> Result<Writes> {
        let mut writes = Writes::default();
        writes.put(Table::Plugins, &self.name, self)?;
        for (index, version) in self.versions.iter().enumerate() {
            if stored.and_then(|stored| stored.versions.get(index)) != Some(version) {
                writes.put(Table::Versions, &format!("{}/{:010}", self.name, index + 1), version)?;
            }
        }
        Ok(writes)
    }

    fn version(&self, number: u32) -> Result<&Version> {
        self.versions.get(number.wrapping_sub(1) as usize).ok_or_else(|| {
            Error::invalid(format_args!("the plugin `{}` has no version {number}", self.name))
                .with_help(format_args!("its versions are 1 to {}", self.versions.len()))
        })
    }

    /// What `registry:NAME` means.
    fn current_pin(&self) -> Result<Pin> {
        let version = self.version(self.current)?;
        let predecessor = version.replaced.map(|number| self.version(number)).transpose()?;
        let predecessor = predecessor.map(|version| version.sha256.clone());
        Ok(Pin { sha256: version.sha256.clone(), version: Some(self.current), predecessor })
    }

    fn roll_back(&mut self, to: Option<u32>, reason: String) -> Result<()> {
        let to = to.or(self.version(self.current)?.replaced).ok_or_else(|| {
            Error::invalid(format_args!("version {} of `{}` replaced no other", self.current, self.name))
        })?;
        self.version(to)?;
        self.versions[self.current as usize - 1].rolled_back = (to < self.current).then_some(reason);
        self.versions[to as usize - 1].rolled_back = None;
        self.current = to;
        Ok(())
    }
}

impl Server {
    fn entry(&self, name: &str) -> Result<Entry> {
        let registry = self.registry.read();
        registry.get(name).cloned().ok_or_else(|| {
            Error::invalid(format_args!("the registry has no plugin `{name}`"))
                .with_help(format_args!("`weir plugin push {name} FILE` stores one"))
                .suggesting(name, registry.keys())
        })
    }

    /// What `NAME` or `NAME@VERSION` means now.
    pub fn pin(&self, reference: &str) -> Result<Pin> {
        let Some((name, number)) = reference.split_once('@') else {
            return self.entry(reference)?.current_pin();
        };
        let number = number
            .parse()
            .map_err(|_| Error::invalid(format_args!("the version '{number}' is no number")))?;
        let sha256 = self.entry(name)?.version(number)?.sha256.clone();
        Ok(Pin { sha256, version: Some(number), predecessor: None })
    }

    /// Pushing the current version again changes nothing.
    pub fn push(&self, name: &str, bytes: &[u8]) -> Result<api::Plugin> {
        if !(1..=MAX_NAME).contains(&name.len())
            || name.contains(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c))
        {
            return Err(Error::invalid(format_args!(
                "a plugin's name is up to {MAX_NAME} letters, digits, `-` and `_`"
            )));
        }
        let compiled = self.blobs.compile(&format!("{SCHEME}{name}"), bytes);
        let contents = compiled.and_then(|artifact| artifact.plugin.contents());
        let contents = contents.map_err(|error| error.context("the file is refused"))?.to_string();

        let _versioning = self.versioning.lock();
        let new =
            || Entry { name: name.to_owned(), current: 0, versions: Vec::new(), automatic_rollbacks: 0 };
        let mut entry = self.entry(name).unwrap_or_else(|_| new());
        if entry.current_pin().is_ok_and(|pin| pin.sha256 == blobs::sha256(bytes)) {
            return Ok(self.describe_plugin(&entry));
        }
        entry.versions.push(Version {
            plugin: name.to_owned(),
            sha256: self.blobs.put(bytes)?,
            bytes: bytes.len() as u64,
            pushed_at: now_millis(),
            contents,
            replaced: Some(entry.current).filter(|current| *current > 0),
            rolled_back: None,
        });
        entry.current = entry.versions.len() as u32;
        self.make_current(entry, Misfits::Refuse)
    }

    pub fn roll_back(&self, name: &str, to: Option<u32>) -> Result<api::Plugin> {
        let _versioning = self.versioning.lock();
        let mut entry = self.entry(name)?;
        entry.roll_back(to, "on request".to_owned())?;
        self.make_current(entry, Misfits::Refuse)
    }

    /// A job has seen this version fail where its predecessor did not.
    pub fn withdraw(&self, artifact: &str, version: u32, reason: &str) -> Result<()> {
        let _versioning = self.versioning.lock();
        let mut entry = self.entry(artifact.trim_start_matches(SCHEME))?;
        if entry.current != version {
            return Ok(());
        }
        log::warn!("version {version} of the plugin `{}` is rolled back: {reason}", entry.name);
        entry.roll_back(None, reason.to_owned())?;
        entry.automatic_rollbacks += 1;
        self.make_current(entry, Misfits::LeaveBehind).map(drop)
    }

    /// The registry and all jobs' records change in one write, and only then do the processes hear of it.
    fn make_current(&self, entry: Entry, misfits: Misfits) -> Result<api::Plugin> {
        let (artifact, pin) = (format!("{SCHEME}{}", entry.name), entry.current_pin()?);
        let mut moves: Vec<(Arc<Job>, Pins)> = Vec::new();
        for job in self.live_jobs() {
            let record = job.record();
            let mut pins = record.revision.pins.clone();
            if pins.insert(artifact.clone(), pin.clone()).is_none() {
                continue;
            }
            let about = format!(
                "version {} of `{}` does not fit the job {} ({})",
                entry.current, entry.name, record.name, job.id
            );
            match (self.check_fit(&record, &pins), misfits) {
                (Ok(()), _) => moves.push((job, pins)),
                (Err(error), Misfits::Refuse) => {
                    return Err(error.context(about).context("refused, and the jobs run on"));
                }
                (Err(error), Misfits::LeaveBehind) => job.warn(format_args!("{about}: {}", describe(&error))),
            }
        }
        let mut writes = entry.changes_since(self.registry.read().get(&entry.name))?;
        self.repin(&moves, &mut writes)?;
        self.registry.write().insert(entry.name.clone(), entry.clone());
        log::info!(
            "version {} of the plugin `{}` is current, in {} jobs",
            entry.current,
            entry.name,
            moves.len()
        );
        Ok(self.describe_plugin(&entry))
    }

    pub fn plugins(&self) -> Vec<api::Plugin> {
        let entries = self.registry.read().clone();
        entries.values().map(|entry| self.describe_plugin(entry)).collect()
    }

    fn describe_plugin(&self, entry: &Entry) -> api::Plugin {
        let mut jobs = Vec::new();
        for record in self.live_jobs().iter().map(|job| job.record()) {
            for (artifact, pin) in &record.revision.pins {
                let reference = artifact.strip_prefix(SCHEME).unwrap_or_default();
                if let (true, Some(version)) = (reference.split('@').next() == Some(&entry.name), pin.version)
                {
                    let (id, name) = (record.id.clone(), record.name.clone());
                    jobs.push(api::PluginUser { id, name, version, pinned: reference.contains('@') });
                }
            }
        }
        let version = |(version, number): (Version, u32)| {
            let Version { sha256, bytes, pushed_at, contents, rolled_back, .. } = version;
            api::PluginVersion { number, sha256, bytes, pushed_at, contents, rolled_back }
        };
        let versions = entry.versions.iter().cloned().zip(1..).map(version).collect();
        api::Plugin { name: entry.name.clone(), current: entry.current, versions, jobs }
    }
}

/// What to do about a job that a version does not fit.
#[derive(Clone, Copy)]
enum Misfits {
    Refuse,
    LeaveBehind,
}
