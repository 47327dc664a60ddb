//! A server under steady load. `cargo xtask soak` runs it for long enough to see whether anything grows.

use std::time::{Duration, Instant};

use serde_json::json;
use xtask::checks::SOAK_VARIABLE;

use crate::plugins::{functions, versioned};
use crate::support::eventually;
use crate::support::kafka::Topic;
use crate::support::redis::{Redis, as_strings};
use crate::support::server::Server;

const ROWS_A_SECOND: i64 = 1000;
const PARTITIONS: i64 = 3;
/// Each with the most that it may grow from the second quarter of a run to its last. State fills during the first.
const MEASURES: [(&str, f64); 5] = [
    ("the server's memory in KiB", 1.05),
    ("the job's memory in KiB", 1.05),
    ("threads", 1.05),
    ("open files", 1.05),
    // Checkpoints double between compactions, so their median is less steady.
    ("disk in KiB", 1.1),
];

const QUERIES: &str = "EXECUTE STATEMENT SET BEGIN
    INSERT INTO totals SELECT 'soak:interval-join', COUNT(*) FROM orders o JOIN payments p
      ON o.n = p.n AND p.t BETWEEN o.t - INTERVAL '1' SECOND AND o.t + INTERVAL '1' SECOND;
    INSERT INTO totals SELECT /*+ STATE_TTL('o' = '2 min', 'p' = '2 min') */ 'soak:join', o.n
      FROM orders o JOIN payments p ON o.n = p.n;
    INSERT INTO totals SELECT 'soak:hop', total(n)
      FROM TABLE(HOP(TABLE orders, DESCRIPTOR(t), INTERVAL '1' SECOND, INTERVAL '5' SECOND))
      GROUP BY window_start, window_end, n % 100;
    INSERT INTO totals SELECT 'soak:rows', COUNT(*) FROM orders WHERE version(n) > 0;
    END";

#[test]
fn joins_windows_swaps_and_bad_records_with_kafka() {
    let minutes = std::env::var(SOAK_VARIABLE).ok().map(|minutes| minutes.parse::<i64>().unwrap());
    let (seconds, swap_every) = minutes.map_or((6, 2), |minutes| (minutes * 60, 30));
    let (server, redis) = (Server::start(&["-Dexecution.checkpointing.interval=1s"]), Redis::start(&[]));
    let [orders, payments, letters] = ["orders", "payments", "letters"]
        .map(|name| Topic::create(&format!("soak-{name}"), PARTITIONS as i32));
    let events = "n BIGINT, t AS TO_TIMESTAMP_LTZ(n, 3), WATERMARK FOR t AS t - INTERVAL '1' SECOND";
    server.push("v", versioned(1, "")).succeeds();
    let job = server.submit(&format!(
        "SET 'parallelism.default' = '2'; SET 'weir.dead-letter.table' = 'letters';
        CREATE TABLE orders ({events}) WITH ({}); CREATE TABLE payments ({events}) WITH ({});
        CREATE TABLE letters (payload STRING) WITH ({}, 'sink.delivery-guarantee' = 'exactly-once');
        {}{}{QUERIES}",
        orders.options(),
        payments.options(),
        letters.options(),
        redis.table("totals", "BIGINT", "incrby", ""),
        functions("registry:v", &["version", "total"]),
    ));
    let job_process = server.await_status(&job, "RUNNING")["pid"].as_u64().unwrap() as u32;

    let (started, mut samples, mut fed) = (Instant::now(), Vec::new(), 0);
    while fed < seconds {
        // On a busy machine a turn feeds several seconds, so that the rate and the size of the state stay the same.
        let due = fed..seconds.min(started.elapsed().as_secs() as i64 + 1);
        let numbers = due.start * ROWS_A_SECOND..due.end * ROWS_A_SECOND;
        let messages = numbers.map(|n| ((n % PARTITIONS) as i32, json!({"n": n}).to_string()));
        orders.send(messages.clone().chain(due.clone().map(|second| (0, format!("broken {second}")))));
        payments.send(messages);
        if due.clone().any(|second| second % swap_every == 1) {
            server.push("v", versioned(due.end as u64, "")).succeeds();
            assert_eq!(server.sql("SELECT 1").rows(), [json!([1])]);
        }
        assert!(server.text("/metrics").contains(&job));
        samples.extend(std::iter::repeat_n(measure(&server, job_process), due.clone().count()));
        fed = due.end;
        std::thread::sleep(Duration::from_secs(fed as u64).saturating_sub(started.elapsed()));
    }

    let rows = seconds * ROWS_A_SECOND;
    let sum = rows * (rows - 1) / 2;
    eventually("the last rows", || {
        let totals = redis.strings("soak:");
        totals.get("rows") == Some(&rows.to_string()) && totals.get("join") == Some(&sum.to_string())
    });
    assert_eq!(server.job(&job)["restarts"], 0);
    server.weir(&format!("job stop {job} --drain")).succeeds();
    let expected = [("interval-join", rows), ("join", sum), ("hop", 5 * sum), ("rows", rows)];
    assert_eq!(redis.strings("soak:"), as_strings(expected));
    let broken = (0..seconds).map(|second| json!([format!("broken {second}")]));
    assert_eq!(letters.rows(), crate::support::sorted(broken.collect()));
    if minutes.is_some() {
        assert_flat(&samples);
    }
}

/// The registry keeps every version, so its files are left out.
fn measure(server: &Server, job: u32) -> [u64; 5] {
    let processes = [server.process.as_ref().unwrap().id(), job];
    let status = |name: &str| {
        processes.map(|id| {
            let text = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
            text.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse::<u64>().unwrap()
        })
    };
    let open_files = processes.map(|id| std::fs::read_dir(format!("/proc/{id}/fd")).unwrap().count() as u64);
    let files = walkdir::WalkDir::new(server.project.path("data")).into_iter();
    let files = files.filter_entry(|entry| entry.file_name() != "plugins").flatten();
    let disk: u64 = files.filter_map(|file| Some(file.metadata().ok()?.len())).sum();
    let [of_server, of_job] = status("RssAnon:");
    [of_server, of_job, status("Threads:").iter().sum(), open_files.iter().sum(), disk / 1024]
}

fn assert_flat(samples: &[[u64; 5]]) {
    let medians = [0, 1, 2, 3, 4].map(|measure| {
        Vec::from_iter(samples.chunks_exact(samples.len() / 4).map(|quarter| {
            let mut values = Vec::from_iter(quarter.iter().map(|sample| sample[measure]));
            *values.select_nth_unstable(quarter.len() / 2).1
        }))
    });
    MEASURES
        .iter()
        .zip(&medians)
        .for_each(|((name, _), quarters)| println!("{name}, by quarter: {quarters:?}"));
    for ((name, most_growth), quarters) in MEASURES.iter().zip(medians) {
        assert!(quarters[3] as f64 <= quarters[1] as f64 * most_growth, "{name} grows");
    }
}
