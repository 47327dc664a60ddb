//! What a server holds.

use std::collections::BTreeMap;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::{Mutex, RwLock};
use weir_session::{Changes, Object, Objects};
use weir_types::{Error, Result};

use crate::Options;
use crate::availability::Availability;
use crate::availability::journal::Journal;
use crate::blobs::Blobs;
use crate::cluster::Cluster;
use crate::jobs::{Job, Record};
use crate::registry::Entry;
use crate::store::{Store, Table, Writes};

const COMPILED_PLUGINS: usize = 16;

/// Locks are taken in this order: `deploying`, a job's turn, `versioning`, and then any of the others.
pub(crate) struct Server {
    pub options: Options,
    pub availability: Option<Availability>,
    pub cluster: Arc<Cluster>,
    /// Whether the rows between a job's processes go in TLS.
    pub encrypts_data: bool,
    pub store: Store,
    pub blobs: Arc<Blobs>,
    catalog: RwLock<Arc<Objects>>,
    /// By their ids.
    pub jobs: RwLock<BTreeMap<String, Arc<Job>>>,
    pub registry: RwLock<BTreeMap<String, Entry>>,
    /// Held while plugins' versions are changed or given to a job, so that no job misses a push.
    pub versioning: Mutex<()>,
    pub deploying: Mutex<()>,
    /// The folders that the reconciler's last pass could not apply.
    pub reconcile_problems: Mutex<Option<usize>>,
    pub stopping: AtomicBool,
}

impl Server {
    pub fn open(mut options: Options, availability: Option<Availability>) -> Result<Arc<Self>> {
        let unusable =
            |error| Error::invalid(format_args!("cannot use {}: {error}", options.data_folder.display()));
        // Scripts are stored as they were given, passwords included.
        for part in ["", "database", "plugins", "logs"] {
            let mut folder = std::fs::DirBuilder::new();
            folder.recursive(true).mode(0o700).create(options.data_folder.join(part)).map_err(unusable)?;
        }
        options.data_folder = options.data_folder.canonicalize().map_err(unusable)?;
        let shared = |name| availability.as_ref().map(|shared| shared.storage.subfolder(name));
        let store = match shared("server") {
            Some(storage) => Store::Shared(Journal::open(storage)?.into()),
            None => Store::open(&options.data_folder.join("database"))?,
        };
        let blobs = Blobs::new(options.data_folder.join("plugins"), COMPILED_PLUGINS, shared("plugins"));
        let objects =
            store.all::<Object>(Table::Catalog)?.into_iter().map(|object| (object.name.clone(), object));
        let jobs = store.all::<Record>(Table::Jobs)?.into_iter();
        Ok(Arc::new(Self {
            cluster: Cluster::new(&options, blobs.folder.clone())?,
            encrypts_data: options
                .configuration
                .get("security.ssl.internal.enabled")?
                .unwrap_or(options.tls.is_some()),
            blobs: Arc::new(blobs),
            availability,
            catalog: RwLock::new(Arc::new(objects.collect())),
            registry: RwLock::new(Entry::read_all(&store)?),
            jobs: RwLock::new(jobs.map(|record| (record.id.clone(), Job::new(record, &options))).collect()),
            versioning: Mutex::default(),
            deploying: Mutex::default(),
            reconcile_problems: Mutex::default(),
            stopping: AtomicBool::new(false),
            store,
            options,
        }))
    }

    /// Where checkpoints or savepoints go by default.
    pub fn folder(&self, name: &str) -> String {
        match &self.availability {
            Some(shared) => shared.storage.describe(name),
            None => self.options.data_folder.join(name).to_string_lossy().into_owned(),
        }
    }

    pub fn catalog(&self) -> Arc<Objects> {
        self.catalog.read().clone()
    }

    pub fn change_catalog(&self, changes: Changes) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let (mut catalog, mut writes) = (self.catalog.write(), Writes::default());
        for (name, object) in &changes {
            let key = serde_json::to_string(name).map_err(Error::internal)?;
            match object {
                Some(object) => writes.put(Table::Catalog, &key, object)?,
                None => writes.delete(Table::Catalog, &key),
            };
        }
        self.store.write(&mut writes)?;
        let objects = Arc::make_mut(&mut catalog);
        objects.retain(|name, _| !changes.contains_key(name));
        objects.extend(changes.into_iter().filter_map(|(name, object)| Some((name, object?))));
        Ok(())
    }
}
