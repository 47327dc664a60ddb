//! Compiling components.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use wasmparser::{Parser, Payload};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Cache, CacheConfig, Config, Engine};
use weir_types::{ByteSize, Error, Result, thread};

use crate::instance::Guest;
use crate::output::Log;
use crate::{Usage, wasi, wit};

/// A data file is a custom section with this and its path as its name.
pub const DATA_SECTION_PREFIX: &str = "weir-data:";
/// Compiling takes time and memory by the size of the code.
const MAX_CODE: ByteSize = ByteSize(64 << 20);
const MAX_COMPILE_TIME: Duration = Duration::from_secs(300);
/// How often running guests check their deadline.
const TICK: Duration = Duration::from_millis(10);

/// Without a folder for it, plugins are compiled at each start.
static CACHE: LazyLock<Option<Cache>> = LazyLock::new(|| Cache::new(CacheConfig::new()).ok());
static LINKER: LazyLock<Result<Linker<Guest>>> =
    LazyLock::new(|| start().map_err(|error| Error::internal(format_args!("{error:#}"))));

fn start() -> wasmtime::Result<Linker<Guest>> {
    let mut config = Config::new();
    config.epoch_interruption(true).cache(CACHE.clone());
    let engine = Engine::new(&config)?;
    let ticking = engine.clone();
    thread::spawn("deadlines", move || {
        loop {
            std::thread::sleep(TICK);
            ticking.increment_epoch();
        }
    })?;
    let mut linker = Linker::new(&engine);
    wasi::add_to_linker(&mut linker)?;
    wit::All::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

/// A compiled component.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) linked: InstancePre<Guest>,
    pub(crate) data_files: Arc<BTreeMap<String, Vec<u8>>>,
    pub(crate) log: Arc<Log>,
    pub(crate) usage: Arc<Usage>,
}

impl Plugin {
    pub const MAX_SIZE: ByteSize = ByteSize(256 << 20);

    /// Where compiled plugins are kept. What is there runs outside the sandbox.
    pub fn cache_folder() -> Option<PathBuf> {
        CACHE.as_ref().map(|cache| cache.directory().clone())
    }

    /// `name` goes in front of what it logs.
    pub fn compile(name: &str, bytes: &[u8]) -> Result<Self> {
        let linker = LINKER.as_ref().map_err(Error::clone)?;
        if Parser::is_core_wasm(bytes) {
            return Err(Error::invalid("it is a core WebAssembly module, not a component").with_help(
                "`weir plugin build` makes components, and `wasm-tools component new` wraps a module",
            ));
        } else if !Parser::is_component(bytes) {
            return Err(Error::invalid("it is not WebAssembly"));
        }
        let (data_files, code) = sections(bytes).map_err(invalid)?;
        if code > MAX_CODE.0 {
            return Err(Error::invalid(format_args!("its code is larger than the limit of {MAX_CODE}")));
        }
        let component = compile_within(MAX_COMPILE_TIME, linker.engine(), bytes)?;
        let linked = linker.instantiate_pre(&component).map_err(|error| {
            Error::invalid(format_args!("it imports what Weir does not offer: {error:#}"))
        })?;
        // The first instance would otherwise do this, and hold up a worker in the round of a swap.
        component.initialize_copy_on_write_image().map_err(invalid)?;
        Ok(Self {
            linked,
            data_files: Arc::new(data_files),
            log: Arc::new(Log::new(name)),
            usage: Usage::of(name),
        })
    }

    /// Whether it exports an interface of the contract, by its name without package and version.
    pub(crate) fn exports(&self, interface: &str) -> bool {
        self.linked.component().get_export_index(None, format!("weir:plugin/{interface}@1.0.0")).is_some()
    }

    pub(crate) fn imports(&self, interface: &str) -> bool {
        let (ty, prefix) = (self.linked.component().component_type(), format!("weir:plugin/{interface}@"));
        ty.imports(self.linked.engine()).any(|(name, _)| name.starts_with(&prefix))
    }
}

fn invalid(error: wasmtime::Error) -> Error {
    Error::invalid(format_args!("it is not a valid component: {error:#}"))
}

/// The data files, and how many bytes are code.
fn sections(bytes: &[u8]) -> wasmtime::Result<(BTreeMap<String, Vec<u8>>, usize)> {
    let (mut files, mut code) = (BTreeMap::new(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::CodeSectionStart { range, .. } => code += range.len(),
            Payload::CustomSection(section) => {
                let path = section.name().strip_prefix(DATA_SECTION_PREFIX);
                files.extend(path.map(|path| (path.to_owned(), section.data().to_vec())));
            }
            _ => {}
        }
    }
    Ok((files, code))
}

/// Cranelift cannot be interrupted, so a compilation that is given up on runs to its end unheard.
fn compile_within(time: Duration, engine: &Engine, bytes: &[u8]) -> Result<Component> {
    let (engine, bytes, (done, outcome)) = (engine.clone(), bytes.to_vec(), mpsc::channel());
    thread::spawn("compiler", move || _ = done.send(Component::new(&engine, bytes)))?;
    match outcome.recv_timeout(time) {
        Ok(compiled) => compiled.map_err(invalid),
        Err(RecvTimeoutError::Timeout) => {
            Err(Error::invalid(format_args!("compiling it takes longer than the limit of {time:?}")))
        }
        Err(RecvTimeoutError::Disconnected) => Err(Error::internal("the compiler panicked")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compilation_that_outlasts_its_time_is_given_up() {
        // This engine has no cache.
        let outcome = compile_within(Duration::ZERO, &Engine::default(), crate::bundled("arrays").unwrap());
        assert!(outcome.err().unwrap().message().contains("longer than the limit"));
    }
}
