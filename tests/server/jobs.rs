//! Jobs through crashes, restarts and the commands of `weir job`.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::{EAGER, QUICK, WATCHED, endless, files};
use crate::support::redis::{Redis, as_strings};
use crate::support::server::Server;
use crate::support::{Project, eventually, numbers};

fn summing(redis: &Redis) -> String {
    files("amounts", "k STRING, n BIGINT", WATCHED)
        + &redis.table("totals", "BIGINT", "incrby", "")
        + "SET 'pipeline.name' = 'sums'; INSERT INTO totals SELECT k, SUM(n) FROM amounts GROUP BY k;"
}

#[test]
fn a_job_keeps_its_totals_through_all_that_can_happen_to_it() {
    let (mut server, redis) = (Server::start(&[QUICK, EAGER, "--allow-path", "amounts"]), Redis::start(&[]));
    let mut total = 0;
    let mut add = |server: &Server| {
        total += 1;
        server.project.deliver(&format!("amounts/{total}"), "a,1\nb,2\n");
        eventually("the totals", || redis.strings("") == as_strings([("a", total), ("b", 2 * total)]));
    };
    server.project.write("amounts/.keep", "");
    let id = server.submit(&summing(&redis));
    add(&server);
    server.kill_job("sums");
    add(&server);
    server.restart();
    add(&server);
    let process = server.process.take().unwrap();
    process.signal(Signal::TERM);
    process.wait().succeeds();
    server.restart();
    add(&server);
    server.weir("job rescale sums 3").succeeds();
    add(&server);
    let savepoint = server.weir(&format!("job savepoint {}", &id[..6])).succeeds().stdout.trim().to_owned();
    assert!(std::path::Path::new(&savepoint).join("_metadata").exists());
    server.weir("job remove sums").fails_with(&["has not ended"]);
    server.weir("job stop sums").succeeds();
    server.restart();
    assert_eq!(server.job("sums")["status"], "CANCELED");
    server.weir("job resume sums").succeeds();
    add(&server);

    let job = server.job("sums");
    assert_eq!(
        [&job["id"], &job["restarts"], &job["totals"]["parallelism"]],
        [&json!(id), &json!(1), &json!(3)]
    );
    let shown = server.weir("job show sums").succeeds().stdout.clone();
    assert!(shown.contains("GroupAggregate") && shown.contains(&savepoint), "{shown}");
    assert!(server.weir("job list").stdout.contains(&format!("{id}  sums  RUNNING")));
    let logs = server.weir("job logs sums").stdout;
    assert!(
        logs.contains("the job's process died (signal: 9") && logs.contains("resuming from checkpoint"),
        "{logs}"
    );
    server.weir("job show sum").fails_with(&["there is no job `sum`", "did you mean `sums`?"]);

    // The savepoint has the state of its moment, and the job that starts from it adds what came after.
    server.weir("job stop sums").succeeds();
    server.weir("job remove sums").succeeds();
    assert!(!server.project.path("data/checkpoints").join(&id).exists());
    server.submit(&format!("SET 'execution.state-recovery.path' = '{savepoint}'; {}", summing(&redis)));
    eventually("the last file is added again", || redis.strings("") == as_strings([("a", 7), ("b", 14)]));
}

#[test]
fn fifty_jobs_run_at_once_and_killing_one_disturbs_no_other() {
    let server = Server::start(&["--max-jobs", "50"]);
    let inserts = (1..50).map(|number| {
        format!("SET 'pipeline.name' = 'job-{number}'; INSERT INTO void SELECT n FROM numbers;")
    });
    server.submit(&(endless("job-0") + &String::from_iter(inserts)));
    server.sql(&endless("more")).fails_with(&["the server runs 50 jobs, which is its limit"]);
    let all = || server.get("/api/jobs").as_array().unwrap().clone();
    eventually("all read", || all().iter().all(|job| job["totals"]["rowsRead"] != 0));
    let before = all();
    server.kill_job("job-7");
    server.await_status("job-7", "RUNNING");
    let read = |job: &Value| job["totals"]["rowsRead"].as_u64().unwrap();
    eventually("the others go on", || {
        all().iter().zip(&before).all(|(now, then)| read(now) > read(then) || now["name"] == "job-7")
    });
    for (now, then) in all().iter().zip(&before) {
        let is_killed = now["name"] == "job-7";
        assert_eq!((now["pid"] != then["pid"], &now["restarts"]), (is_killed, &json!(u8::from(is_killed))));
    }
}

#[test]
fn a_job_past_its_memory_cap_is_ended_and_the_others_go_on() {
    let server = Server::start(&["--job-memory", "300mb"]);
    server.submit(&endless("modest"));
    let greedy = format!(
        "SET 'weir.state.memory' = '100gb'; SET 'weir.job.memory' = '100gb'; SET 'restart-strategy' = 'none'; {}
        INSERT INTO void SELECT COUNT(*) FROM numbers GROUP BY REPEAT(CAST(n AS STRING), 100)",
        numbers(1 << 40, 50_000)
    );
    let failed = server.await_status(&server.submit(&greedy), "FAILED");
    assert!(failed["error"].as_str().unwrap().contains("memory cap of 300 MiB"), "{failed}");
    assert_eq!(server.await_status("modest", "RUNNING")["restarts"], 0);
}

#[test]
fn tail_samples_any_operator_and_print_goes_to_the_log() {
    let server = Server::start(&[]);
    let script = "CREATE TABLE console (parity BIGINT, total BIGINT) WITH ('connector' = 'print');
        INSERT INTO console SELECT n % 2, COUNT(*) FROM numbers GROUP BY n % 2";
    let job = server.submit(&(numbers(1 << 40, 50) + script));
    let read = server.weir(&format!("job tail {job} --operator numbers -n 3 --output json")).changes();
    let first: i64 = read[0].1[0].as_str().unwrap().parse().unwrap();
    assert_eq!(read, [0, 1, 2].map(|step| ("+I".to_owned(), json!([(first + step).to_string()]))));
    let written = server.weir(&format!("job tail {job} -n 10")).succeeds().stdout.clone();
    assert!(written.starts_with("op  parity") && written.contains("\n+U  "), "{written}");
    server.weir(&format!("job tail {job} --operator 99")).fails_with(&["no operator or table `99`"]);
    assert!(server.weir(&format!("job logs {job}")).stdout.contains("output +I[1, "));
}

#[test]
fn a_job_without_checkpoints_is_not_run_twice() {
    let mut server = Server::start(&[]);
    let job = server.submit(&format!("SET 'execution.runtime-mode' = 'batch'; {}", endless("batch")));
    server.weir("job savepoint batch").fails_with(&["takes no checkpoints"]);
    server.restart();
    assert!(
        server.await_status(&job, "FAILED")["error"].as_str().unwrap().contains("would repeat its output")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn no_process_has_huge_pages() {
    let lacks_them = |process: u64| {
        std::fs::read_to_string(format!("/proc/{process}/status")).unwrap().contains("THP_enabled:\t0")
    };
    let server = Server::start(&[]);
    let job = server.await_status(&server.submit(&endless("paged")), "RUNNING");
    assert!(lacks_them(job["pid"].as_u64().unwrap()));
    assert!(lacks_them(server.process.as_ref().unwrap().id().into()));

    let project = Project::new();
    let run = project.start(&endless("paged"), &[]);
    eventually("`weir run` turns them off", || lacks_them(run.id().into()));
}

/// `format-1.json` has the entries of a data folder of that version. It must open in every later one.
#[test]
fn the_data_of_format_1_opens_and_newer_or_partial_data_is_refused() {
    let (project, entries) = (Project::new(), include_str!("format-1.json"));
    let write = |project: &Project, entries: Value| {
        let database = sled::open(project.path("data/database")).unwrap();
        for (key, value) in entries.as_object().unwrap() {
            database.insert(key, value.to_string().into_bytes()).unwrap();
        }
        database.flush().unwrap();
    };
    let entries: Value = serde_json::from_str(entries).unwrap();
    let component = std::fs::read(xtask::root().join("tests/server/format-1.wasm")).unwrap();
    project.write(
        &format!("data/plugins/{}.wasm", entries["version/one/0000000001"]["sha256"].as_str().unwrap()),
        component,
    );
    let plugin = entries["plugin/one"].clone();
    write(&project, entries);
    let mut server = Server::start_in(project, &[]);
    assert_eq!(server.sql("SELECT * FROM shop.few").rows(), [json!([1, 2]), json!([2, 3])]);
    assert_eq!(
        server.await_job("stored", "it reads", |job| job["totals"]["rowsRead"] != 0)["versions"],
        json!({"one": 1})
    );

    server.process = None;
    for (entries, cause) in [
        (json!({"format": 2}), "has the format version 2"),
        (json!({"format": 1, "plugin/one": plugin}), "has lost versions of the plugin `one`"),
    ] {
        let project = Project::new();
        write(&project, entries);
        project.weir(&["serve", "--listen", "127.0.0.1:0", "--data-dir", "data"]).fails_with(&[cause]);
    }
}
