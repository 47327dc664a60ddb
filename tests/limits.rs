//! Input past each limit in `docs/limits.md` is refused, by a process that has little memory and CPU time.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use reqwest::Method;
use serde_json::Value;

use crate::support::server::Server;
use crate::support::{Outcome, Project, WEIR, eventually, guest};

/// A thread's stack counts in whole, though little of it is touched.
const MEMORY_KIB: u64 = 3_000_000;
const CPU_SECONDS: u64 = 30;

fn run(project: &Project, script: &str) -> Outcome {
    let mut command = Command::new("sh");
    let capped = format!("ulimit -d {MEMORY_KIB} && ulimit -t {CPU_SECONDS} && exec \"$0\" run \"$1\"");
    command.args(["-c", &capped, &WEIR, script]);
    project.spawn(command.current_dir(project.path(""))).wait()
}

#[track_caller]
fn refuses(project: &Project, script: &str, cause: &[&str]) {
    run(project.write("job.sql", script), "job.sql").fails_with(cause);
}

/// It is far larger than the memory, and takes no disk.
fn endless_file(project: &Project, name: &str) {
    std::fs::File::create(project.path(name)).unwrap().set_len(64 << 30).unwrap();
}

#[test]
fn scripts() {
    let project = Project::new();
    endless_file(&project, "long.sql");
    run(&project, "long.sql").fails_with(&["long.sql", "limit of 4 MiB"]);
    let nested = |open: &str, inner: &str, close: &str| open.repeat(20_000) + inner + &close.repeat(20_000);
    let doubled = (1..40)
        .map(|n| format!("CREATE VIEW v{n} AS SELECT * FROM v{0} UNION ALL SELECT * FROM v{0};", n - 1));
    let table = "CREATE TABLE t (n INT, t AS PROCTIME()) WITH ('connector' = 'datagen');";
    for (script, limit) in [
        (format!("SELECT {}", nested("(", "1", ")")), "limit of 200"),
        (format!("SELECT {}", nested("CAST(", "1", " AS INT)")), "limit of 200"),
        (format!("SELECT {}", nested("ARRAY[", "1", "]")), "limit of 200"),
        (format!("SELECT {}", nested("CASE WHEN TRUE THEN ", "1", " END")), "limit of 200"),
        (nested("SELECT * FROM (", "SELECT 1", ")"), "limit of 200"),
        (format!("SELECT 1{}", " + 1".repeat(200_000)), "limit of 1000"),
        (format!("CREATE TABLE u (a {})", nested("ARRAY<", "INT", ">")), "at most 32 deep"),
        (
            format!("CREATE VIEW v0 AS SELECT 1; {} SELECT * FROM v39", String::from_iter(doubled)),
            "limit of 10000",
        ),
        (format!("{table} SELECT 1 FROM t GROUP BY CUBE ({})", ["n"; 64].join(", ")), "limit of 4096"),
        (
            format!("{table} SELECT 1 FROM t GROUP BY HOP(t, INTERVAL '0.001' SECOND, INTERVAL '9' DAY)"),
            "limit of 100000",
        ),
    ] {
        refuses(&project, &script, &[limit]);
    }
}

#[test]
fn records() {
    let project = Project::new();
    let read = |path: &str, format: &str| {
        format!(
            "CREATE TABLE t (s STRING) WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = '{format}');
             SELECT * FROM t"
        )
    };
    endless_file(&project, "long");
    for format in ["csv", "json", "raw"] {
        refuses(&project, &read("long", format), &["long line 1", "limit of 64 MiB"]);
    }
    // A known layout takes another way than the first record does, and an unread field another than a read one.
    for key in ["s", "unread"] {
        let record = |depth: usize| format!("{{\"{key}\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
        project.write("deep", record(1).repeat(3) + &record(120) + &record(1_000_000));
        refuses(&project, &read("deep", "json"), &["deep line 5", "200 levels"]);
    }
}

#[test]
fn plugins() {
    let project = Project::new();
    let load = |file: &str| format!("CREATE FUNCTION f AS 'f' LANGUAGE WASM USING ARTIFACT '{file}'");
    endless_file(&project, "large.wasm");
    refuses(&project, &load("large.wasm"), &["limit of 256 MiB"]);
    let section = |id: u8, content: &[u8]| [&[id], &xtask::plugins::with_length(content)[..]].concat();
    let bodies = [vec![65], xtask::plugins::with_length(&vec![1; 1 << 20]).repeat(65)].concat();
    let module =
        [&b"\0asm\x01\0\0\0"[..], &section(3, &[&[65][..], &[0; 65]].concat()), &section(10, &bodies)]
            .concat();
    project.write("code.wasm", [&b"\0asm\x0d\0\x01\0"[..], &section(1, &module)].concat());
    refuses(&project, &load("code.wasm"), &["its code", "limit of 64 MiB"]);
    // One more module and its instance, with a hundred tables of a million functions each.
    let tables = [&[100][..], &[0x70, 0, 0xc0, 0x84, 0x3d].repeat(100)].concat();
    let module = [&b"\0asm\x01\0\0\0"[..], &section(4, &tables)].concat();
    let inner = [&b"\0asm\x0d\0\x01\0"[..], &section(1, &module), &section(2, &[1, 0, 0, 0])].concat();
    let mut plugin = std::fs::read(guest("plain")).unwrap();
    plugin.extend([section(4, &inner), section(5, &[1, 0, 0, 0])].concat());
    let script = load("tables.wasm").replace("AS 'f'", "AS 'add'") + "; SELECT f(1, 2)";
    refuses(project.write("tables.wasm", plugin), &script, &["memory limit of 64 MiB"]);
}

#[test]
fn requests() {
    let server = Server::start(&[]);
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Pid, Resource, Rlimit, prlimit};
        let pid = Pid::from_raw(server.process.as_ref().unwrap().id() as i32);
        // Each thread that may plan a script has a stack of half a GiB.
        for (resource, cap) in
            [(Resource::Data, (MEMORY_KIB << 10) + (8 << 30)), (Resource::Cpu, CPU_SECONDS)]
        {
            prlimit(pid, resource, Rlimit { current: Some(cap), maximum: Some(cap) }).unwrap();
        }
    }
    let start = |path: &str, length: u64| {
        let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
        write!(connection, "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        connection
    };
    for (path, mebibytes) in [("/v2/sessions", 8), ("/api/apply", 64), ("/api/plugins/p", 256)] {
        // The answer must come without the rest of the body.
        let (mut connection, mut status) = (start(path, 64 << 30), [0; 12]);
        (0..mebibytes).for_each(|_| connection.write_all(&vec![b' '; 1 << 20]).unwrap());
        connection.write_all(b" ").and_then(|()| connection.read_exact(&mut status)).unwrap();
        assert_eq!(&status, b"HTTP/1.1 413", "{path}");
    }
    let status = || server.call(Method::GET, "/v2/info", Value::Null).0;
    // More than the limit, as a look at the status takes a place too.
    let stalled = Vec::from_iter((0..300).map(|_| start("/v2/sessions", 2)));
    eventually("a refusal", || status() == 429);
    assert_eq!(server.text("/healthz"), "ok\n");
    drop(stalled);
    eventually("room", || status() == 200);
}
