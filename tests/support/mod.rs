//! Runs the binary in a folder of the test's own.

pub mod cluster;
pub mod database;
pub mod doris;
pub mod http;
pub mod kafka;
pub mod lan;
pub mod ledger;
pub mod redis;
pub mod server;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// The variable puts the tests to one that was installed.
pub static WEIR: LazyLock<String> =
    LazyLock::new(|| std::env::var("WEIR_TEST_BINARY").unwrap_or(env!("CARGO_BIN_EXE_weir").to_owned()));

const PATIENCE: Duration = Duration::from_secs(180);
/// A toolchain's first build downloads and compiles.
pub const BUILD_TIME: Duration = Duration::from_secs(900);

/// Waits for something that a working job brings about. The deadline only keeps a broken one from hanging.
#[track_caller]
pub fn eventually(what: &str, holds: impl FnMut() -> bool) {
    within(PATIENCE, what, holds);
}

#[track_caller]
fn within(time: Duration, what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + time;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The path of one of the plugins in `tests/guests`.
pub fn guest(name: &str) -> String {
    let path = xtask::plugins::test_guest(name);
    assert!(path.exists(), "run the tests with `cargo xtask test`, which builds {}", path.display());
    path.display().to_string()
}

/// A table of the numbers from 1 to `last`, in the column `n`.
pub fn numbers(last: u64, rows_per_second: u64) -> String {
    format!(
        "CREATE TABLE numbers (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '{rows_per_second}',
           'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '{last}');\n"
    )
}

/// Runs a program of the tests' own, with arguments that have no spaces, and returns what it prints.
#[track_caller]
pub fn tool(program: &Path, folder: &Path, arguments: &str) -> String {
    let output =
        Command::new(program).current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// Each fenced block of a page in `docs`, with its language.
pub fn snippets(page: &str) -> Vec<(String, String)> {
    let text = read(&xtask::root().join("docs").join(page));
    let blocks = text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    blocks.map(|(language, code)| (language.to_owned(), code.to_owned())).collect()
}

pub fn sorted(mut rows: Vec<Value>) -> Vec<Value> {
    rows.sort_by_cached_key(Value::to_string);
    rows
}

pub struct Project {
    folder: TempDir,
    runs: AtomicUsize,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), runs: AtomicUsize::new(0) }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    /// Makes a file appear whole, as a watched folder needs.
    pub fn deliver(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::rename(self.write(".draft", content).path(".draft"), self.path(name)).unwrap();
    }

    /// The lines of all visible files under a folder, sorted.
    pub fn lines(&self, folder: &str) -> Vec<String> {
        let entries = walkdir::WalkDir::new(self.path(folder)).into_iter().flatten();
        let files = entries.filter(|entry| {
            entry.file_type().is_file() && !entry.file_name().to_string_lossy().starts_with('.')
        });
        let mut lines: Vec<_> =
            files.flat_map(|file| read(file.path()).lines().map(str::to_owned).collect::<Vec<_>>()).collect();
        lines.sort();
        lines
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&*WEIR);
        command
            .current_dir(&self.folder)
            .env("TZ", "UTC")
            .env_remove("WEIR_SERVER")
            .env_remove("WEIR_TOKEN")
            .args(arguments);
        command
    }

    /// Commands as a manual has them, with `weir` and the plugins' toolchains on the path.
    pub fn shell(&self, folder: &str, commands: &str) -> Command {
        let (own, toolchains) = (Path::new(&*WEIR).parent().unwrap(), xtask::toolchains::path().unwrap());
        let mut shell = Command::new("sh");
        shell.current_dir(self.path(folder)).args(["-ec", commands]).env("TZ", "UTC");
        shell.env("PATH", format!("{}:{}", own.display(), toolchains.display()));
        shell.env("CARGO_TARGET_DIR", xtask::target_dir().join("projects"));
        shell
    }

    pub fn spawn(&self, command: &mut Command) -> Running {
        let run = self.runs.fetch_add(1, Ordering::Relaxed);
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| self.path(&format!(".{name}-{run}")));
        command
            .stdin(Stdio::null())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap());
        Running { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Starts `weir run` on the script, with these `-D` settings.
    pub fn start(&self, script: &str, settings: &[&str]) -> Running {
        let mut command = self.write("job.sql", script).command(&["run", "--output", "json", "job.sql"]);
        self.spawn(command.args(settings.iter().flat_map(|setting| ["-D", setting])))
    }

    pub fn run(&self, script: &str, settings: &[&str]) -> Outcome {
        self.start(script, settings).wait()
    }

    pub fn weir(&self, arguments: &[&str]) -> Outcome {
        self.spawn(&mut self.command(arguments)).wait()
    }
}

pub struct Running {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

fn read(path: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()
}

impl Running {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Like [`eventually`], but fails at once if the job has ended.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&Self) -> bool) {
        eventually(what, || {
            let ended = self.child.try_wait().unwrap().is_some();
            let holds = holds(self);
            assert!(holds || !ended, "the job ended before {what}:\n{}", self.stderr());
            holds
        });
    }

    #[track_caller]
    pub fn wait(self) -> Outcome {
        self.wait_for(PATIENCE)
    }

    #[track_caller]
    pub fn wait_for(mut self, time: Duration) -> Outcome {
        within(time, "the job to end", || self.child.try_wait().unwrap().is_some());
        Outcome { code: self.child.wait().unwrap().code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// As Ctrl-C does.
    #[track_caller]
    pub fn interrupt(self) -> Outcome {
        self.signal(Signal::INT);
        self.wait()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("the job said:\n{}", self.stderr());
        }
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn says(&self, parts: &[&str]) -> &Self {
        parts.iter().for_each(|part| assert!(self.stderr.contains(part), "no `{part}` in:\n{}", self.stderr));
        self
    }

    #[track_caller]
    pub fn fails_with(&self, parts: &[&str]) -> &Self {
        assert_eq!(self.code, Some(1), "{}", self.stderr);
        self.says(parts)
    }

    /// Each change's kind, and its row as an array.
    #[track_caller]
    pub fn changes(&self) -> Vec<(String, Value)> {
        let change = |line| {
            let change: Value = serde_json::from_str(line).unwrap();
            (
                change["op"].as_str().unwrap().to_owned(),
                change["row"].as_object().unwrap().values().cloned().collect(),
            )
        };
        self.succeeds().stdout.lines().map(change).collect()
    }

    /// The rows that are left once all changes are applied, [`sorted`].
    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        let mut rows = Vec::new();
        for (kind, row) in self.changes() {
            if kind.starts_with('+') {
                rows.push(row);
            } else {
                rows.swap_remove(
                    rows.iter()
                        .rposition(|present| *present == row)
                        .expect("only a present row is retracted"),
                );
            }
        }
        sorted(rows)
    }
}
